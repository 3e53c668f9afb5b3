import { messageOf, notFoundError, type ViewStatus } from '@wakeline/domain';
import { faultError, retryUntilAborted, type Log } from '@wakeline/log';
import type { Kysely } from 'kysely';
import type { Logger } from 'pino';
import type { Database } from '../database/database.js';
import { embeddedEventsOf, isEmbedded } from '../database/embedded.js';
import { isDamagedFile, isMissingTable, mapDatabaseErrors } from '../database/errors.js';
import type { DigestPage, DigestRange, Projection } from '../projection.js';
import { ViewSchema } from '../schema/view-schema.js';
import { Rebuilder } from './rebuilder.js';
import type { ViewDependencies } from './view-dependencies.js';
import { ViewProgress } from './view-progress.js';
import { ViewUpdater } from './view-updater.js';
import { watchCheckpoint } from './watch-checkpoint.js';

const RETRY_MS = 500;
const STALLED_RETRY_MS = 5000;
const MAX_TRANSACTION_MS = 3000;
/** PGlite has one connection, so there every query waits for the open transaction. */
const MAX_EMBEDDED_TRANSACTION_MS = 100;

/**
 * Runs one view in one replica of a service, from construction until `stop`, and runs queries on the view's tables.
 *
 * The replica that has the view's lease applies the log to the tables. Every other replica watches the checkpoint, so
 * that it knows when it may answer a query, and takes over when the lease is free.
 */
export class ViewRunner<Tables> {
  private readonly view: ViewDependencies<Tables>;
  private readonly rebuilder: Rebuilder<Tables>;
  private readonly updater: ViewUpdater<Tables>;
  /** It is aborted to make the view start again from its checkpoint. */
  private attempt = new AbortController();
  private isStopped = false;
  private readonly running: Promise<void>;

  constructor(
    readonly projection: Projection<Tables>,
    private readonly database: Database,
    log: Log,
    logger: Pick<Logger, 'warn' | 'error'>,
  ) {
    const live = new ViewSchema(database, projection, `wakeline_${projection.name}`, true);
    const next = new ViewSchema(database, projection, `wakeline_${projection.name}_next`);
    const progress = new ViewProgress(projection.name, log, () => live.lease.isRenewalOverdue);
    const maxTransactionMs = isEmbedded(database) ? MAX_EMBEDDED_TRANSACTION_MS : MAX_TRANSACTION_MS;
    this.view = { projection, live, next, progress, log, logger, maxTransactionMs };

    const onSwap = (): void => {
      progress.damage = undefined;
      this.attempt.abort();
    };
    this.rebuilder = new Rebuilder(this.view, onSwap);
    this.updater = new ViewUpdater(this.view, this.rebuilder);

    log.on('log-may-be-replaced', this.recheckCheckpoint);
    embeddedEventsOf(database)?.on('reopened', this.recheckCheckpoint);
    this.running = this.run();
  }

  async stop(): Promise<void> {
    // With an embedded database, no other replica will apply the last tombstones.
    // And `wakeline dev` promises that the text of deleted entities is gone when it stops.
    if (isEmbedded(this.database)) await this.catchUp();

    this.isStopped = true;
    this.view.log.off('log-may-be-replaced', this.recheckCheckpoint);
    embeddedEventsOf(this.database)?.off('reopened', this.recheckCheckpoint);
    this.recheckCheckpoint();
    await Promise.all([this.running, this.rebuilder.stop()]);
  }

  get position(): number {
    return this.view.progress.position;
  }

  /** Why the view is not ready to answer, or nothing if it is ready. */
  get unready(): string | undefined {
    return this.view.progress.unreadyReason;
  }

  /** Whether this replica is the one that writes the view. */
  get isWriter(): boolean {
    return this.view.live.lease.isHeld;
  }

  /** Runs a query on the tables, once they have reached `minPosition`. */
  async read<T>(minPosition: number | undefined, query: (tables: Kysely<Tables>) => Promise<T>): Promise<T> {
    await this.view.progress.waitForPosition(minPosition ?? 0);
    const answer = query(this.view.live.tables);
    answer.catch((error: unknown) => this.rebuildIfDamaged(error));
    return mapDatabaseErrors(answer);
  }

  /** Throws if the entity does not exist, or is quarantined. Call it inside `read`. */
  async assertEntityIsReadable(kind: string, id: string): Promise<void> {
    const status = await this.view.live.readEntityStatus(kind, id);
    if (!status) throw notFoundError(kind, id);
    if (status.quarantineDetail !== undefined) {
      throw faultError(kind, id, { fault: 'quarantined', detail: status.quarantineDetail });
    }
  }

  async status(): Promise<ViewStatus> {
    const { live, next, progress, log } = this.view;
    // The rebuild is read first. If it ends between the two reads, the live tables are then the new tables.
    const rebuildCheckpoint = await mapDatabaseErrors(next.readCheckpoint());
    const [quarantines, end] = await Promise.all([mapDatabaseErrors(live.listQuarantines()), log.end()]);
    return {
      name: this.projection.name,
      position: this.position,
      lag: Math.max(0, end - this.position),
      stall: progress.stall ?? null,
      unready: this.unready ?? null,
      setAside: await mapDatabaseErrors(live.setAside.list(log)),
      quarantined: quarantines.details,
      quarantinedCount: quarantines.count,
      rebuild: rebuildCheckpoint ? { position: rebuildCheckpoint.position, of: end } : null,
    };
  }

  async size(): Promise<{ bytes: number }> {
    return { bytes: await mapDatabaseErrors(this.view.live.readBytes()) };
  }

  /** Begins a rebuild, and returns without waiting for its end. */
  async rebuild(): Promise<ViewStatus> {
    await mapDatabaseErrors(this.rebuilder.begin());
    return this.status();
  }

  /** One page of digests of the view's rows, for `wakeline verify`. */
  digests(range: DigestRange, minPosition?: number): Promise<DigestPage> {
    const { live, log } = this.view;
    return this.read(minPosition, async () => {
      const page = await live.readDigests(range);
      const setAside = await live.setAside.list(log);
      return { ...page, setAside };
    });
  }

  private async run(): Promise<void> {
    while (!this.isStopped) {
      this.attempt = new AbortController();
      const { signal } = this.attempt;
      const onError = (error: unknown): void => this.recordFailure(error);
      await retryUntilAborted(() => this.updateOrWatch(signal), { signal, delayMs: RETRY_MS, onError });
    }
  }

  private async updateOrWatch(signal: AbortSignal): Promise<void> {
    const { live, progress, log } = this.view;
    // This throws if the log can't be read. Such a replica must not keep the lease from a replica that can read the
    // log.
    if (!progress.isChecked) await log.end();

    const wasWriter = await live.lease.runIfFree(signal, (leaseSignal) => this.updater.run(leaseSignal));
    if (!wasWriter) {
      await watchCheckpoint(this.view, signal);
    } else if (progress.stall) {
      // A stalled view tries again later, since an admin may remove the event that it stalled at.
      // Meanwhile a replica of a newer release, which may know that event, can have the lease.
      await watchCheckpoint(this.view, signal, STALLED_RETRY_MS);
    }
  }

  /** Starts over, so that the checkpoint is checked against the log again before any more queries are answered. */
  private readonly recheckCheckpoint = (): void => {
    this.view.progress.markUnchecked();
    this.attempt.abort();
    this.rebuilder.restart();
  };

  private recordFailure(error: unknown): void {
    const { progress, logger } = this.view;
    const failure = messageOf(error);
    if (failure !== progress.failure) logger.warn({ projection: this.projection.name, error: failure }, 'will retry');
    progress.failure = failure;
    progress.markUnchecked();
    void this.rebuildIfDamaged(error);
  }

  /** Begins a rebuild if an error says that tables are damaged or gone. */
  private async rebuildIfDamaged(error: unknown): Promise<void> {
    const { projection, live, progress, logger } = this.view;
    // An embedded database deals with a damaged file by itself.
    const needsRebuild = isMissingTable(error) || (isDamagedFile(error) && !isEmbedded(this.database));
    if (!needsRebuild || progress.damage) return;

    try {
      const checkpoint = await live.readCheckpoint();
      if (!checkpoint) {
        // The whole schema is gone, and starting over creates it.
        this.recheckCheckpoint();
        return;
      }
      // Another version's schema lacks some of this version's tables, and its rebuild is under way.
      if (checkpoint.version !== projection.version) return;

      await this.rebuilder.begin();
      progress.damage = messageOf(error);
    } catch (cause) {
      logger.error({ projection: projection.name, error: messageOf(cause) }, "can't rebuild damaged tables");
    }
  }

  private async catchUp(): Promise<void> {
    const { progress, log, logger } = this.view;
    if (this.unready || this.isStopped) return;
    try {
      await progress.waitForPosition(await log.end());
    } catch (error) {
      logger.warn({ projection: this.projection.name, error: messageOf(error) }, 'stopped behind the log');
    }
  }
}
