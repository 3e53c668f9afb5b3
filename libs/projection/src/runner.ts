import { messageOf, notFound, type ViewStatus } from '@wakeline/domain';
import { faultError, retryUntilAborted, type Log } from '@wakeline/log';
import type { Kysely } from 'kysely';
import type { Logger } from 'pino';
import { fromDatabase, isDamage, isMissingTable, type Database } from './database.js';
import { embeddedOf } from './embedded.js';
import { Progress } from './progress.js';
import type { DigestPage, DigestRange, Projection } from './projection.js';
import { Rebuild } from './rebuild.js';
import { Store } from './store.js';
import type { ViewParts } from './view-parts.js';
import { ViewUpdater } from './view-updater.js';
import { watchCheckpoint } from './watch-checkpoint.js';

const RETRY_MS = 500;
const STALLED_RETRY_MS = 5000;
const TRANSACTION_MS = 3000;
/** PGlite has one connection, so there every query waits for the open transaction. */
const EMBEDDED_TRANSACTION_MS = 100;

/** Runs one view in one replica. It updates the tables or watches the replica that does, and runs queries on the tables. */
export class Runner<Tables> {
  private readonly parts: ViewParts<Tables>;
  private readonly rebuilder: Rebuild<Tables>;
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
    const live = new Store(database, projection, `wakeline_${projection.name}`, true);
    const next = new Store(database, projection, `wakeline_${projection.name}_next`);
    const progress = new Progress(projection.name, log, () => live.lease.lapsed);
    const transactionMs = embeddedOf(database) ? EMBEDDED_TRANSACTION_MS : TRANSACTION_MS;
    this.parts = { projection, live, next, progress, log, logger, transactionMs };
    this.rebuilder = new Rebuild(this.parts, () => {
      progress.damage = undefined;
      this.attempt.abort();
    });
    this.updater = new ViewUpdater(this.parts, this.rebuilder);
    log.on('log-may-be-replaced', this.recheck);
    embeddedOf(database)?.on('reopened', this.recheck);
    this.running = this.run();
  }

  async stop(): Promise<void> {
    // No other replica will apply the last tombstones, and `dev` promises that their text is gone when it stops.
    if (embeddedOf(this.database)) await this.catchUp();
    this.isStopped = true;
    this.parts.log.off('log-may-be-replaced', this.recheck);
    embeddedOf(this.database)?.off('reopened', this.recheck);
    this.recheck();
    await Promise.all([this.running, this.rebuilder.stop()]);
  }

  get position(): number {
    return this.parts.progress.position;
  }

  /** Why the view is not ready to answer, or nothing if it is ready. */
  get unready(): string | undefined {
    return this.parts.progress.unready;
  }

  /** Whether this replica is the one that writes the view. */
  get writing(): boolean {
    return this.parts.live.lease.held;
  }

  /** Runs a query on the tables, once they have reached `minPosition`. */
  async read<T>(minPosition: number | undefined, query: (tables: Kysely<Tables>) => Promise<T>): Promise<T> {
    await this.parts.progress.reach(minPosition ?? 0);
    const answer = query(this.parts.live.tables);
    answer.catch((error: unknown) => this.rebuildIfDamaged(error));
    return fromDatabase(answer);
  }

  /** Throws unless the entity exists and is sound. Call it inside `read`. */
  async checkEntity(kind: string, id: string): Promise<void> {
    const detail = await this.parts.live.quarantineOf(kind, id);
    if (detail === undefined) throw notFound(kind, id);
    if (detail !== null) throw faultError(kind, id, { fault: 'quarantined', detail });
  }

  async status(): Promise<ViewStatus> {
    const { live, next, progress, log } = this.parts;
    // The rebuild is read first. If it ends between the two reads, the live tables are then the new tables.
    const rebuilding = await fromDatabase(next.checkpoint());
    const [quarantined, end] = await Promise.all([fromDatabase(live.quarantined()), log.end()]);
    return {
      name: this.projection.name,
      position: this.position,
      lag: Math.max(0, end - this.position),
      stall: progress.stall ?? null,
      unready: this.unready ?? null,
      setAside: await fromDatabase(live.setAside.list(log)),
      quarantined: quarantined.some,
      quarantinedCount: quarantined.count,
      rebuild: rebuilding ? { position: rebuilding.position, of: end } : null,
    };
  }

  async rebuild(): Promise<ViewStatus> {
    await fromDatabase(this.rebuilder.begin());
    return this.status();
  }

  digests(range: DigestRange, minPosition?: number): Promise<DigestPage> {
    const { live, log } = this.parts;
    return this.read(minPosition, async () => ({
      ...(await live.digests(range)),
      setAside: await live.setAside.list(log),
    }));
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
    const { live, progress, log } = this.parts;
    // A replica that can't read the log must not keep the lease from a replica that can.
    if (!progress.isChecked) await log.end();
    const wasWriter = await live.lease.hold(signal, (held) => this.updater.run(held));
    if (!wasWriter) await watchCheckpoint(this.parts, signal);
    // An admin may remove the event that the view stalled at. Meanwhile a replica of a newer release can have the lease.
    else if (progress.stall) await watchCheckpoint(this.parts, signal, STALLED_RETRY_MS);
  }

  /** Checks the checkpoint against the log again, before any more queries are answered. */
  private readonly recheck = (): void => {
    this.parts.progress.markUnchecked();
    this.attempt.abort();
    this.rebuilder.restart();
  };

  private recordFailure(error: unknown): void {
    const { progress, logger } = this.parts;
    const failure = messageOf(error);
    if (failure !== progress.failure) logger.warn({ projection: this.projection.name, error: failure }, 'will retry');
    progress.failure = failure;
    progress.markUnchecked();
    void this.rebuildIfDamaged(error);
  }

  /** Acts on an error that says that the tables are damaged or gone. An embedded database repairs itself. */
  private async rebuildIfDamaged(error: unknown): Promise<void> {
    const { projection, live, progress, logger } = this.parts;
    const isDamagedServer = isDamage(error) && !embeddedOf(this.database);
    if (progress.damage || !(isMissingTable(error) || isDamagedServer)) return;
    try {
      const checkpoint = await live.checkpoint();
      if (!checkpoint) return this.recheck();
      // Another version's schema lacks some of this version's tables, and its rebuild is under way.
      if (checkpoint.version !== projection.version) return;
      await this.rebuilder.begin();
      progress.damage = messageOf(error);
    } catch (cause) {
      logger.error({ projection: projection.name, error: messageOf(cause) }, "can't rebuild damaged tables");
    }
  }

  private async catchUp(): Promise<void> {
    const { progress, log, logger } = this.parts;
    try {
      if (!this.unready && !this.isStopped) await progress.reach(await log.end());
    } catch (error) {
      logger.warn({ projection: this.projection.name, error: messageOf(error) }, 'stopped behind the log');
    }
  }
}
