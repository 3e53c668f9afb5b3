import { EventEmitter, once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf, notFound, WakelineError, type ViewStatus } from '@wakeline/domain';
import { faultError, isInLog, logReplaced, type Log } from '@wakeline/log';
import type { Kysely } from 'kysely';
import type { Logger } from 'pino';
import type { Checkpoint } from './committer.js';
import { isDamage, isMissingTable, type Database } from './database.js';
import { embeddedOf } from './embedded.js';
import { fill, type Filling } from './fill.js';
import type { DigestPage, DigestRange, Projection } from './projection.js';
import { isNewer, Rebuild } from './rebuild.js';
import { recordSpans } from './spans.js';
import { Store } from './store.js';

const WAIT_MS = 5000;
const RETRY_MS = 500;
const STALLED_RETRY_MS = 5000;
/** Tables of a newer release that nobody has kept level for this long were left by a rollback. */
const ABANDONED_MS = 15_000;
/** Unless a query waits, a commit begins this long after its first event: it then carries more, and stays out of the way of whatever that event set going. */
const PACE_MS = 20;
/** A commit that would only move the checkpoint past other kinds' events waits this many times as long. */
const IDLE_WAITS = 5;
/** And any commit this many times as long, on a log so busy that this many entries came during the last one. */
const [BUSY_WAITS, BUSY_ENTRIES] = [4, 16];
const MAX_REST_MS = 60;
/** While a query waits, a replica that is not the writer reads the checkpoint this often. */
const WAITED_POLL_MS = 5;

/** Keeps one projection level with the log, or follows the replica that does, and lets queries wait for it. */
export class Runner<Tables> {
  position = 0;
  /** The event that it can go no further than, and why. */
  stall: string | undefined;
  /** The end of the log when the checkpoint was last checked against it. No query is answered from before that. */
  private floor = Infinity;
  private trouble = 'it is connecting to the database';
  /** What went wrong when it last tried to go on, unless it has moved since. */
  private failure: string | undefined;
  /** Queries use an earlier release's tables, which may lack what they need. */
  private isOutdated = false;
  /** What Postgres last said of a damaged file of these tables. */
  private damage: string | undefined;
  private readonly store: Store<Tables>;
  private readonly next: Store<Tables>;
  private readonly rebuilder: Rebuild<Tables>;
  private readonly transactionMs: number;
  /** When tables of another version were last seen to be level, or to move. */
  private tendedMs = performance.now();
  private tendedAt = -1;
  private readonly progress = new EventEmitter().setMaxListeners(0);
  private round = new AbortController();
  private stopped = false;
  private readonly running: Promise<void>;

  constructor(
    readonly projection: Projection<Tables>,
    private readonly database: Database,
    private readonly log: Log,
    private readonly logger: Pick<Logger, 'warn' | 'error'>,
  ) {
    const live = (this.store = new Store(database, projection, `wakeline_${projection.name}`, true));
    const next = (this.next = new Store(database, projection, `wakeline_${projection.name}_next`));
    // PGlite has one connection, so there every query waits for the open transaction.
    const transactionMs = (this.transactionMs = embeddedOf(database) ? 100 : 3000);
    this.rebuilder = new Rebuild({
      projection,
      live,
      next,
      log,
      logger,
      transactionMs,
      onSwap: () => {
        this.damage = undefined;
        this.round.abort();
      },
    });
    log.on('log-may-be-replaced', this.recheck);
    embeddedOf(database)?.on('reopened', this.recheck);
    this.running = this.run();
  }

  async stop(): Promise<void> {
    // No other replica will apply the last tombstones, and `dev` promises that their text is gone when it stops.
    if (embeddedOf(this.database)) await this.catchUp();
    this.stopped = true;
    this.log.off('log-may-be-replaced', this.recheck);
    embeddedOf(this.database)?.off('reopened', this.recheck);
    this.recheck();
    await Promise.all([this.running, this.rebuilder.stop()]);
  }

  /** Why it is not ready to answer, or nothing if it is. */
  get unready(): string | undefined {
    if (this.stall) return `it is stalled: ${this.stall}`;
    if (this.damage) return `its tables are damaged, and are being rebuilt: ${this.damage}`;
    if (this.failure) return this.failure;
    if (this.isOutdated) return 'its tables are of an earlier release, and are being rebuilt';
    if (this.floor === Infinity) return this.trouble;
    if (this.store.lease.lapsed) return 'the database does not answer';
    return this.position < this.floor ? `it has reached position ${this.position} of ${this.floor}` : undefined;
  }

  /** Whether this replica is the one that writes the view. */
  get writing(): boolean {
    return this.store.lease.held;
  }

  /** Runs a query on the tables, once they have reached `minPosition`. */
  async read<T>(minPosition: number | undefined, query: (tables: Kysely<Tables>) => Promise<T>): Promise<T> {
    await this.reach(minPosition ?? 0);
    const answer = query(this.store.tables);
    answer.catch((error: unknown) => this.rebuildIfDamaged(error));
    return fromDatabase(answer);
  }

  /** Throws unless the entity exists and is sound. Call it inside `read`. */
  async checkEntity(kind: string, id: string): Promise<void> {
    const detail = await this.store.quarantineOf(kind, id);
    if (detail === undefined) throw notFound(kind, id);
    if (detail !== null) throw faultError(kind, id, { fault: 'quarantined', detail });
  }

  async status(): Promise<ViewStatus> {
    // The rebuild first: if it ends between the two reads, the live tables are the new ones.
    const next = await fromDatabase(this.next.checkpoint());
    const [{ count, some }, end] = await Promise.all([fromDatabase(this.store.quarantined()), this.log.end()]);
    return {
      name: this.projection.name,
      position: this.position,
      lag: Math.max(0, end - this.position),
      stall: this.stall ?? null,
      unready: this.unready ?? null,
      setAside: await fromDatabase(this.store.setAside.list(this.log)),
      quarantined: some,
      quarantinedCount: count,
      rebuild: next ? { position: next.position, of: end } : null,
    };
  }

  async rebuild(): Promise<ViewStatus> {
    await fromDatabase(this.rebuilder.begin());
    return this.status();
  }

  digests(range: DigestRange, minPosition?: number): Promise<DigestPage> {
    return this.read(minPosition, async () => ({
      ...(await this.store.digests(range)),
      setAside: await this.store.setAside.list(this.log),
    }));
  }

  private async catchUp(): Promise<void> {
    try {
      if (!this.unready && !this.stopped) await this.reach(await this.log.end());
    } catch (error) {
      this.logger.warn({ projection: this.projection.name, error: messageOf(error) }, 'stopped behind the log');
    }
  }

  /** Acts on an error that says that the tables are damaged or gone. An embedded database mends itself. */
  private rebuildIfDamaged(error: unknown): void {
    const isMissing = isMissingTable(error);
    const isDamagedServer = isDamage(error) && !embeddedOf(this.database);
    if (this.damage || !(isMissing || isDamagedServer)) return;
    void this.store
      .checkpoint()
      .then(async (checkpoint) => {
        if (!checkpoint) return this.recheck();
        // The tables of another version lack some of ours, and their rebuild is under way.
        if (checkpoint.version !== this.projection.version) return;
        await this.rebuilder.begin();
        this.damage = messageOf(error);
      })
      .catch((cause: unknown) => {
        this.logger.error(
          { projection: this.projection.name, error: messageOf(cause) },
          "can't rebuild damaged tables",
        );
      });
  }

  private async reach(minPosition: number): Promise<void> {
    const there = (): boolean => this.position >= Math.max(minPosition, this.stall ? 0 : this.floor);
    if (there()) return;
    const ending = new AbortController();
    const { signal } = ending;
    const timer = setTimeout(() => ending.abort(), WAIT_MS);
    const moved = (): Promise<unknown> => {
      this.progress.emit('wanted');
      return once(this.progress, 'moved', { signal }).catch(() => undefined);
    };
    try {
      // The commit that it waits for begins at once, and runs beside the check.
      const first = moved();
      if (minPosition > (await this.log.end())) throw logReplaced('minPosition');
      if (!there() && !this.stall) await first;
      while (!there()) {
        if (this.stall || signal.aborted) {
          const why = this.unready ?? `it has reached position ${this.position} of ${minPosition}`;
          const code = this.unready ? 'unavailable' : 'timeout';
          const reason = this.stall ? 'projection_stalled' : 'projection_behind';
          throw new WakelineError(code, `The ${this.projection.name} view is behind: ${why}`, { reason });
        }
        await moved();
      }
    } finally {
      clearTimeout(timer);
      ending.abort('over');
    }
  }

  private readonly recheck = (): void => {
    this.floor = Infinity;
    this.round.abort();
    this.rebuilder.restart();
  };

  private async run(): Promise<void> {
    while (!this.stopped) {
      this.round = new AbortController();
      const { signal } = this.round;
      try {
        // A replica that can't read the log must not keep the lease from one that can.
        if (this.floor === Infinity) await this.log.end();
        if (!(await this.store.lease.hold(signal, (held) => this.keepUp(held)))) await this.watch(signal);
        // An admin may remove the event that it stalled at. Meanwhile a replica of a newer release can have the lease.
        else if (this.stall) await this.watch(signal, STALLED_RETRY_MS);
      } catch (error) {
        if (signal.aborted) continue;
        this.floor = Infinity;
        const trouble = messageOf(error);
        if (trouble !== this.failure)
          this.logger.warn({ projection: this.projection.name, error: trouble }, 'will retry');
        this.failure = trouble;
        this.rebuildIfDamaged(error);
        await sleep(RETRY_MS, undefined, { signal }).catch(() => undefined);
      }
    }
  }

  private async keepUp(signal: AbortSignal): Promise<void> {
    const projection = this.projection.name;
    const checkpoint = await this.store.open(this.log);
    if (checkpoint.keptIn) {
      const error = `the tables are kept in the schema ${checkpoint.keptIn}; \`wakeline doctor\` says more`;
      this.logger.error({ projection, error }, 'the view had events that the log lacks, and is filled again');
    }
    let hasSetAside = await this.store.setAside.tidy(this.log);
    const end = await this.log.end();
    if (signal.aborted) return;
    this.isOutdated = isNewer(this.projection.version, checkpoint.version);
    if (checkpoint.version !== this.projection.version) return this.standBy(checkpoint, end, signal);
    let { indexed } = checkpoint;
    const arrive = async (position: number, stall?: string): Promise<void> => {
      if (!indexed && (stall || position >= end)) indexed = await this.store.index().then(() => true);
      if (stall && stall !== this.stall) this.logger.error({ projection, error: stall }, 'stalled');
      if (stall || position >= end || position > checkpoint.position) this.failure = undefined;
      [this.position, this.stall] = [position, stall];
      this.progress.emit('moved');
    };
    await arrive(
      checkpoint.position,
      checkpoint.position === this.position && checkpoint.position < end ? this.stall : undefined,
    );
    if (signal.aborted) return;
    [this.floor, this.trouble] = [end, 'it is checking the log'];
    this.progress.emit('moved');

    const pace: Filling['pace'] = async ({ count, ours }, waits) => {
      const hurried = (): boolean => this.position < end || this.progress.listenerCount('moved') > 0 || signal.aborted;
      const most = (ours ? 1 : IDLE_WAITS) * (count >= BUSY_ENTRIES ? BUSY_WAITS : 1);
      if (hurried() || waits >= most) return true;
      await this.wanted(signal, PACE_MS);
      return hurried() || waits + 1 >= most;
    };
    const filling = { position: checkpoint.position, end, transactionMs: this.transactionMs, signal, pace };
    for await (const { position, stall, quarantined, traced, beganMs } of fill(this.store, this.log, filling)) {
      const hasMoved = position !== this.position;
      await arrive(position, stall);
      if (hasSetAside && hasMoved) hasSetAside = await this.store.setAside.tidy(this.log);
      // A view that is filled afresh must not add to traces that ended long ago.
      recordSpans(
        projection,
        traced.filter((event) => checkpoint.indexed || event.position > end),
        beganMs,
      );
      for (const error of quarantined) this.logger.error({ projection, error }, 'quarantined an entity');
      if (this.projection.heavy && position >= end) await sleep(Math.min(2 * (Date.now() - beganMs), MAX_REST_MS));
    }
  }

  /** Follows the checkpoint for a while, as another replica moves it. */
  private async watch(signal: AbortSignal, forMs = RETRY_MS): Promise<void> {
    for (const untilMs = performance.now() + forMs; !signal.aborted && performance.now() < untilMs;) {
      const checkpoint = await this.store.checkpoint();
      if (!checkpoint) throw new Error('it waits for the replica that writes it');
      const { version, position, event_id: eventId } = checkpoint;
      this.isOutdated = isNewer(this.projection.version, version);
      if (this.floor === Infinity || position < this.position) {
        const end = await this.log.end();
        if (!(await isInLog(this.log, { position, eventId }))) throw new Error('it is of another log');
        if (signal.aborted) return;
        [this.floor, this.trouble] = [version === this.projection.version ? end : 0, 'it is checking the log'];
      }
      const waited = this.progress.listenerCount('moved') > 0;
      if (position !== this.position) this.stall = undefined;
      if (this.damage && !(await this.next.checkpoint())) this.damage = undefined;
      this.failure = undefined;
      this.position = position;
      this.progress.emit('moved');
      await (waited ? sleep(WAITED_POLL_MS) : this.wanted(signal, RETRY_MS));
    }
  }

  /** Resolves when a query begins to wait, or after a while. */
  private wanted(signal: AbortSignal, mostMs: number): Promise<void> {
    return new Promise((resolve) => {
      const done = (): void => {
        clearTimeout(timer);
        this.progress.off('wanted', done);
        signal.removeEventListener('abort', done);
        resolve();
      };
      const timer = setTimeout(done, mostMs);
      this.progress.on('wanted', done);
      signal.addEventListener('abort', done);
    });
  }

  /** The tables are another release's. Queries use them as they are, until ours are filled beside them. */
  private async standBy({ version, position }: Checkpoint, end: number, signal: AbortSignal): Promise<void> {
    if (position >= end || position !== this.tendedAt) this.tendedMs = performance.now();
    [this.position, this.tendedAt, this.floor, this.stall] = [position, position, 0, undefined];
    this.failure = undefined;
    this.progress.emit('moved');
    // In a rolling deploy both releases run, and the older must not undo the newer's work.
    const abandoned = performance.now() - this.tendedMs > ABANDONED_MS;
    if (abandoned || isNewer(this.projection.version, version)) await this.rebuilder.begin(abandoned);
    await this.watch(signal);
  }
}

async function fromDatabase<T>(query: Promise<T>): Promise<T> {
  try {
    return await query;
  } catch (cause) {
    // SQLSTATE classes 22 and 42 are faults in our own statement, except for a table or column of another version.
    if (cause instanceof WakelineError || /^(22|42(?!P01|703))/.test(String((cause as { code?: string }).code)))
      throw cause;
    throw new WakelineError('unavailable', `The database is not available: ${messageOf(cause)}`, { cause });
  }
}
