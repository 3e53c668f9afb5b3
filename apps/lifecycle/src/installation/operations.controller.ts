import { Controller, Inject } from '@nestjs/common';
import { KINDS, RETENTION, type storageQuery, type StorageUsage } from '@wakeline/domain';
import type { Finding, findingsQuery, identityQuery, Kind, viewQueries, ViewStatus } from '@wakeline/domain';
import { Connection, Host, OnQuery, type RequestFor } from '@wakeline/service';
import { diagnose } from './doctor.js';
import { Kernel } from '../kernel.js';
import { LossCheck } from '../storage/loss-check.js';
import { NatsMonitor } from '../storage/nats-monitor.js';
import { StorageGuard } from '../storage/storage-guard.js';
import { UsageMonitor } from '../storage/usage-monitor.js';
import { readViewStatuses, callView } from './views.js';

/**
 * Answers the queries about the installation itself: who the caller is, the views' status and rebuilds, the use of
 * the disks, and the findings of `wakeline doctor`. The findings work even while a view or its service is down.
 */
@Controller()
export class OperationsController {
  constructor(
    @Inject(Host) private readonly host: Host,
    @Inject(Connection) private readonly connection: Connection,
    @Inject(Kernel) private readonly kernel: Kernel,
    @Inject(NatsMonitor) private readonly monitor: NatsMonitor,
    @Inject(StorageGuard) private readonly storageGuard: StorageGuard,
    @Inject(LossCheck) private readonly lossCheck: LossCheck,
    @Inject(UsageMonitor) private readonly usage: UsageMonitor,
  ) {}

  @OnQuery('caller', 'get')
  identity({ caller: { authid, role, agent, expiresMs } }: RequestFor<typeof identityQuery>): object {
    return { name: authid, role, agent, expiresAt: expiresMs ? new Date(expiresMs).toISOString() : null };
  }

  @OnQuery('view', 'get')
  async status({ input }: RequestFor<typeof viewQueries.get>): Promise<ViewStatus> {
    await this.kernel.entities.checkPosition(input.minPosition);
    return callView(this.connection.nats, input.id, 'get');
  }

  @OnQuery('view', 'rebuild')
  async rebuild({ input }: RequestFor<typeof viewQueries.rebuild>): Promise<ViewStatus> {
    await this.kernel.entities.checkPosition(input.minPosition);
    return callView(this.connection.nats, input.id, 'rebuild');
  }

  @OnQuery('storage', 'get')
  async storage({ input }: RequestFor<typeof storageQuery>): Promise<StorageUsage> {
    await this.kernel.entities.checkPosition(input.minPosition);
    return this.usage.read();
  }

  @OnQuery('finding', 'list')
  async findings({ input }: RequestFor<typeof findingsQuery>): Promise<object> {
    await this.kernel.entities.checkPosition(input.minPosition);
    const { log, nats } = this.connection;
    await log.end().catch(async (error: unknown) => {
      // Without the log there is nothing else to check. A full disk may be the cause, and its error says more.
      await this.storageGuard.check();
      throw this.storageGuard.fault ?? error;
    });
    const [stream, varz, entityFindings, views, check, disk, usage, rules] = await Promise.all([
      log.info(),
      this.monitor.varz(),
      Promise.all(KINDS.map((kind) => this.diagnoseEntities(kind))),
      readViewStatuses(nats),
      this.lossCheck.report(),
      this.usage.dataDisk(),
      this.usage.read(),
      // A rule that can't be read is reported as a quarantined entity.
      this.kernel.reader.loadAll(RETENTION).catch(() => []),
      this.storageGuard.check(),
    ]);
    const items = diagnose({
      version: nats.info?.version ?? '',
      stream,
      varz,
      check,
      disk,
      usage,
      retention: { rules, failures: this.kernel.retention.failures },
      unwritable: this.storageGuard.fault?.message,
      open: this.host.config.access === 'open',
      views,
      entityFindings: entityFindings.flat(),
    });
    return { items, next: null };
  }

  /** An entity that can't be read is left out, since the views report it. */
  private async diagnoseEntities(kind: Kind): Promise<Finding[]> {
    if (!kind.diagnose) return [];
    const ids = await this.connection.log.idsOf(kind.name);
    const states = await Promise.all(ids.map((id) => this.kernel.reader.load(kind, id).catch(() => undefined)));
    return states.filter((state) => state !== undefined).flatMap((state) => kind.diagnose?.(state, Date.now()) ?? []);
  }
}
