import { EventEmitter, once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { LOG, messageOf, notFound, WakelineError } from '@wakeline/domain';
import { faultError, follow, isInLog, logReplaced, type Log } from '@wakeline/log';
import type { Kysely } from 'kysely';
import type { Logger } from 'pino';
import type { Database } from './database.js';
import type { Projection } from './projection.js';
import { Store } from './store.js';

const WAIT_MS = 5000;
const RETRY_MS = 500;
/** Under load, commits are this far apart, so that each carries many events. A lone event is applied at once. */
const PACE_MS = 20;

/** Keeps one projection level with the log, and lets queries wait for it. */
export class Runner<Tables> {
  position = 0;
  /** Why it can go no further without an upgrade. */
  stall: string | undefined;
  /** The end of the log when the checkpoint was last checked against it. No query is answered from before that. */
  private floor = Infinity;
  private trouble = 'it is starting';
  private readonly store: Store<Tables>;
  private readonly progress = new EventEmitter().setMaxListeners(0);
  private round = new AbortController();
  private stopped = false;
  private readonly running: Promise<void>;

  constructor(
    readonly projection: Projection<Tables>,
    database: Database,
    private readonly log: Log,
    private readonly logger: Pick<Logger, 'warn' | 'error'>,
  ) {
    this.store = new Store(database, projection);
    log.on('doubt', this.recheck);
    this.running = this.run();
  }

  async stop(): Promise<void> {
    this.stopped = true;
    this.log.off('doubt', this.recheck);
    this.recheck();
    await this.running;
  }

  /** Why it is not ready to answer, or nothing if it is. */
  get unready(): string | undefined {
    if (this.stall) return `it is stalled: ${this.stall}`;
    if (this.floor === Infinity) return this.trouble;
    return this.position < this.floor ? `it has reached position ${this.position} of ${this.floor}` : undefined;
  }

  /** Runs a query on the tables, once they have reached `minPosition`. */
  async read<T>(minPosition: number | undefined, query: (tables: Kysely<Tables>) => Promise<T>): Promise<T> {
    await this.reach(minPosition ?? 0);
    return fromDatabase(query(this.store.tables));
  }

  /** Throws unless the entity exists and is sound. Call it inside `read`. */
  async checkEntity(kind: string, id: string): Promise<void> {
    const detail = await this.store.quarantineOf(kind, id);
    if (detail === undefined) throw notFound(kind, id);
    if (detail !== null) throw faultError(kind, id, { fault: 'quarantined', detail });
  }

  countQuarantined(): Promise<number> {
    return this.store.countQuarantined();
  }

  private async reach(minPosition: number): Promise<void> {
    const there = (): boolean => this.position >= Math.max(minPosition, this.stall ? 0 : this.floor);
    if (there()) return;
    if (minPosition > ((await this.log.last())?.position ?? 0)) throw logReplaced('minPosition');
    const signal = AbortSignal.timeout(WAIT_MS);
    while (!there()) {
      if (this.stall || signal.aborted) {
        const why = this.unready ?? `it has reached position ${this.position} of ${minPosition}`;
        const code = this.unready ? 'unavailable' : 'timeout';
        const reason = this.stall ? 'projection_stalled' : 'projection_behind';
        throw new WakelineError(code, `The ${this.projection.name} view is behind: ${why}`, { reason });
      }
      await once(this.progress, 'moved', { signal }).catch(() => undefined);
    }
  }

  private readonly recheck = (): void => {
    this.floor = Infinity;
    this.round.abort();
  };

  private async run(): Promise<void> {
    while (!this.stopped) {
      this.round = new AbortController();
      const { signal } = this.round;
      try {
        await this.keepUp(signal);
      } catch (error) {
        if (signal.aborted) continue;
        this.floor = Infinity;
        const trouble = messageOf(error);
        if (trouble !== this.trouble)
          this.logger.warn({ projection: this.projection.name, error: trouble }, 'will retry');
        this.trouble = trouble;
        await sleep(RETRY_MS, undefined, { signal }).catch(() => undefined);
      }
    }
  }

  private async keepUp(signal: AbortSignal): Promise<void> {
    const projection = this.projection.name;
    const { position, discarded } = await this.store.open((checkpoint) => isInLog(this.log, checkpoint));
    if (discarded) this.logger.warn({ projection }, 'the view is of another log or version; rebuilding it');
    const end = (await this.log.last())?.position ?? 0;
    if (signal.aborted) return;
    [this.position, this.floor, this.stall, this.trouble] = [position, end, undefined, 'it is checking the log'];
    this.progress.emit('moved');

    for await (const entries of follow(this.log, `${LOG}>`, position, signal)) {
      const began = performance.now();
      const { position, stall, quarantined } = await this.store.commit(this.position, entries);
      [this.position, this.stall] = [position, stall];
      this.progress.emit('moved');
      for (const error of quarantined) this.logger.error({ projection, error }, 'quarantined an entity');
      if (stall) break;
      const spare = PACE_MS - (performance.now() - began);
      if (spare > 0 && position >= end && this.progress.listenerCount('moved') === 0) await sleep(spare);
    }
    if (!this.stall || signal.aborted) return;
    this.logger.error({ projection, error: this.stall }, 'stalled');
    await once(signal, 'abort');
  }
}

async function fromDatabase<T>(query: Promise<T>): Promise<T> {
  try {
    return await query;
  } catch (cause) {
    // SQLSTATE classes 22 and 42 are faults in our own statement, except for a table that is being made again.
    if (cause instanceof WakelineError || /^(22|42(?!P01))/.test(String((cause as { code?: string }).code)))
      throw cause;
    throw new WakelineError('unavailable', `The database is not available: ${messageOf(cause)}`, { cause });
  }
}
