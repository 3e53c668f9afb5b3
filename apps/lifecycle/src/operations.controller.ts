import { statfs } from 'node:fs/promises';
import { Controller, Inject } from '@nestjs/common';
import { board, system, SYSTEM_ID } from '@wakeline/domain';
import type {
  BoardNotice,
  BoardRecord,
  findings,
  identity,
  SystemSummary,
  viewQueries,
  ViewStatus,
} from '@wakeline/domain';
import { STREAM } from '@wakeline/log';
import { Connection, Host, OnQuery, type CallOf } from '@wakeline/service';
import { diagnose, type Facts } from './doctor.js';
import { Entities } from './entities.js';
import { LossCheck } from './storage/loss-check.js';
import { NatsMonitor } from './storage/nats-monitor.js';
import { StorageGuard } from './storage/storage-guard.js';
import { askAllViews, askView } from './views.js';

/** What is asked about the installation itself. It works when a view or its service is down. */
@Controller()
export class OperationsController {
  constructor(
    @Inject(Host) private readonly host: Host,
    @Inject(Connection) private readonly connection: Connection,
    @Inject(Entities) private readonly entities: Entities,
    @Inject(NatsMonitor) private readonly monitor: NatsMonitor,
    @Inject(StorageGuard) private readonly storage: StorageGuard,
    @Inject(LossCheck) private readonly lossCheck: LossCheck,
  ) {}

  @OnQuery('caller', 'get')
  identity({ caller: { authid, role, expiresMs } }: CallOf<typeof identity>): object {
    return { name: authid, role, expiresAt: expiresMs ? new Date(expiresMs).toISOString() : null };
  }

  @OnQuery('view', 'get')
  async status({ input }: CallOf<typeof viewQueries.get>): Promise<ViewStatus> {
    await this.entities.checkPosition(input.minPosition);
    return askView(this.connection.nats, input.id, 'get');
  }

  @OnQuery('view', 'rebuild')
  async rebuild({ input }: CallOf<typeof viewQueries.rebuild>): Promise<ViewStatus> {
    await this.entities.checkPosition(input.minPosition);
    return askView(this.connection.nats, input.id, 'rebuild');
  }

  @OnQuery('finding', 'list')
  async findings({ input }: CallOf<typeof findings>): Promise<object> {
    await this.entities.checkPosition(input.minPosition);
    const { log, nats } = this.connection;
    await log.end().catch(async (error: unknown) => {
      // With no log there is nothing else to check, but a full disk may be why.
      await this.storage.check();
      throw this.storage.fault ?? error;
    });
    const [stream, varz, own, views, check, disk] = await Promise.all([
      log.manager.streams.info(STREAM),
      this.monitor.varz(),
      this.entities.load(system, SYSTEM_ID).catch(() => undefined),
      askAllViews(nats),
      this.lossCheck.report(),
      this.dataDisk(),
      this.storage.check(),
    ]);
    const items = diagnose({
      version: nats.info?.version ?? '',
      stream,
      varz,
      check,
      disk,
      unwritable: this.storage.fault?.message,
      workersHeld: (own?.state as SystemSummary | undefined)?.workersHeld ?? false,
      open: this.host.config.access === 'open',
      views,
      boardNotices: await this.boardNotices(),
    });
    return { items, next: null };
  }

  private async boardNotices(): Promise<[string, BoardNotice][]> {
    const ids = await this.connection.log.idsOf(board.name);
    const loaded = await Promise.all(ids.map((id) => this.entities.load(board, id).catch(() => undefined)));
    return loaded.flatMap((entity) => {
      if (!entity?.state) return [];
      const { id, notices } = board.summarize(entity.state as BoardRecord, Date.now());
      return notices.map((notice): [string, BoardNotice] => [id, notice]);
    });
  }

  private async dataDisk(): Promise<Facts['disk']> {
    const { dataDir } = this.host.config;
    if (!dataDir) return undefined;
    const { bavail, bsize } = await statfs(dataDir);
    return { dir: dataDir, freeBytes: bavail * bsize };
  }
}
