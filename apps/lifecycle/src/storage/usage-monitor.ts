import { statfs } from 'node:fs/promises';
import { Inject, Injectable, type OnApplicationBootstrap, type OnModuleDestroy } from '@nestjs/common';
import { messageOf, VIEWS, viewSubject, type KindUsage, type Page, type StorageUsage } from '@wakeline/domain';
import { readStoreSizes } from '@wakeline/log';
import { callServiceJson, Connection, Host } from '@wakeline/service';
import { Gauge } from 'prom-client';
import { sleep } from '../sleep.js';
import { GrowthMeter } from './growth-meter.js';
import { NatsMonitor } from './nats-monitor.js';

const SAMPLE_EVERY_MS = 60_000;

/** The part of the usage that NATS alone gives. */
type StoreUsage = Omit<StorageUsage, 'kinds' | 'views'>;

/** Finds out what uses the disks and how fast they fill, for the query `storage`, for `doctor` and for the metrics. */
@Injectable()
export class UsageMonitor implements OnApplicationBootstrap, OnModuleDestroy {
  private readonly growth = new GrowthMeter();
  private readonly bytesGauge: Gauge;
  private readonly daysGauge: Gauge;
  private readonly stopping = new AbortController();

  constructor(
    @Inject(Host) private readonly host: Host,
    @Inject(Connection) private readonly connection: Connection,
    @Inject(NatsMonitor) private readonly monitor: NatsMonitor,
  ) {
    const registers = [host.metrics];
    this.bytesGauge = new Gauge({
      name: 'wakeline_storage_bytes',
      help: 'The bytes of one copy of each stream in NATS',
      labelNames: ['store'],
      registers,
    });
    this.daysGauge = new Gauge({
      name: 'wakeline_storage_days_left',
      help: 'The days until NATS has no room left, at the rate of the last day',
      registers,
    });
    // A gauge begins at 0, which here would mean that the disk is full.
    this.daysGauge.remove();
  }

  onApplicationBootstrap(): void {
    void this.keepSampling();
  }

  onModuleDestroy(): void {
    this.stopping.abort();
  }

  /** If a view's service does not answer, the view's figures are left out. `doctor` reports such a view. */
  async read(): Promise<StorageUsage> {
    const [stores, kinds, views] = await Promise.all([this.readStores(), this.readKinds(), this.readViews()]);
    return { ...stores, kinds, views };
  }

  /** The disk of the data folder. Only `wakeline dev` has one. */
  async dataDisk(): Promise<{ dir: string; freeBytes: number } | undefined> {
    const { dataDir } = this.host.config;
    if (!dataDir) return undefined;
    const { bavail, bsize } = await statfs(dataDir);
    return { dir: dataDir, freeBytes: bavail * bsize };
  }

  private async keepSampling(): Promise<void> {
    do {
      await this.sample().catch((error: unknown) => this.logFailure(error));
    } while (await sleep(SAMPLE_EVERY_MS, this.stopping.signal));
  }

  private async sample(): Promise<void> {
    const { stores, daysLeft } = await this.readStores();
    // The reserve is left out, because it is filled and spent all at once.
    this.growth.add({ atMs: performance.now(), bytes: stores.log + stores.blobs + stores.snapshots });

    for (const [store, bytes] of Object.entries(stores)) this.bytesGauge.set({ store }, bytes);
    if (daysLeft === null) this.daysGauge.remove();
    else this.daysGauge.set(daysLeft);
  }

  private async readStores(): Promise<StoreUsage> {
    const [stores, freeBytes] = await Promise.all([readStoreSizes(this.connection.log), this.readFreeBytes()]);
    const { bytesPerDay } = this.growth;
    const isGrowing = bytesPerDay !== null && bytesPerDay > 0;
    const daysLeft = isGrowing && freeBytes !== null ? freeBytes / bytesPerDay : null;
    return { stores, freeBytes, bytesPerDay, daysLeft };
  }

  /** Two things limit the room: JetStream's quota, and the free space on the disk. The smaller one counts. */
  private async readFreeBytes(): Promise<number | null> {
    const [varz, disk] = await Promise.all([this.monitor.varz(), this.dataDisk()]);
    const { config, stats } = varz?.jetstream ?? {};
    const allowedBytes = (config?.max_storage ?? Infinity) - (stats?.storage ?? 0);
    const freeBytes = Math.min(allowedBytes, disk?.freeBytes ?? Infinity);
    return freeBytes === Infinity ? null : Math.max(0, freeBytes);
  }

  private async readKinds(): Promise<KindUsage[]> {
    const page = await this.askView<Page<KindUsage>>('persistence', viewSubject('audit', 'events-by-kind'));
    return page?.items ?? [];
  }

  private async readViews(): Promise<StorageUsage['views']> {
    const reads = VIEWS.map(async ({ name, service }) => {
      const size = await this.askView<{ bytes: number }>(service, viewSubject(name, 'size'));
      return size ? [{ name, bytes: size.bytes }] : [];
    });
    const views = (await Promise.all(reads)).flat();
    return views.sort((a, b) => b.bytes - a.bytes);
  }

  private askView<Answer>(service: string, subject: string): Promise<Answer | undefined> {
    return callServiceJson<Answer>(this.connection.nats, service, subject).catch((error) => this.logFailure(error));
  }

  private logFailure(error: unknown): undefined {
    this.host.logger.debug({ error: messageOf(error) }, "the use of the disks can't be read");
    return undefined;
  }
}
