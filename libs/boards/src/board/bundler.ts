import { board as kind, isError, messageOf, type CloudEvent, type HistoryItem } from '@wakeline/domain';
import { Wakeup, pause, withDeadline, type CallOptions } from '@wakeline/sdk';
import { Lease, WorkLoop, type Candidate, type Claim, type LeaseGrant, type WorkSource } from '@wakeline/worker';
import { Board, SLOW_REMOTE_MS, type BoardOptions } from './board.js';
import type { CheckOptions } from './checker.js';
import type { Round } from './round.js';
import { Session } from './session.js';
import { noticingDelay, Troubles } from './troubles.js';

const DEFAULT_TTL_MS = 10_000;
const REMOTE_POLL_MS = 30_000;
/** How often a watching bundler asks for a board that another bundler has. */
const STANDBY_MS = 2000;
/** How often `once` looks whether the bundler that has the board has done the round. */
const FLUSH_POLL_MS = 250;
/** Longer than a dead bundler's lease lasts by default. */
const FLUSH_TIMEOUT_MS = 15_000;
/** Events that come within this time are dealt with in one round. */
const DEBOUNCE_MS = 250;
/** Events that leave a bundler nothing to do. A bundler that woke for its own events could repeat a fault without end. */
const IGNORED_EVENTS = /\.(progressed|claimed|resigned|bundled|revised|tidied|raised|flagged|dismissed)\.v1$/;

/** Does one round, for the work that is due at this time. Returns what went wrong. */
type RunRound = (nowMs: number) => Promise<string[]>;

export interface BundlerOptions extends BoardOptions, CheckOptions {
  signal: AbortSignal;
  /** Which process this is. */
  worker: string;
  ttlMs?: number | undefined;
  /** How often to look at the remote when nothing has happened here. 30 s by default. */
  pollMs?: number | undefined;
}

/** Does a board's bundling, merging and recovery, under the board's one lease. */
export class Bundler implements WorkSource {
  readonly kind = kind.name;
  readonly workName = 'board';
  readonly concurrency = 1;
  /** `find` asks Wakeline nothing, so polls cost nothing. `nextClaimMs` sets the pace of claims. */
  readonly pollMs = 250;
  private readonly boardChanged = new Wakeup();
  private nextClaimMs = -Infinity;
  private isScheduled = false;
  private said = new Set<string>();

  constructor(private readonly options: BundlerOptions) {}

  /** One round, for all that has landed. It gives what went wrong; or nothing, if the bundler that has the board did it. */
  async once(): Promise<string[] | undefined> {
    const { client, board, dryRun, say, signal } = this.options;
    if (dryRun) return this.session(undefined, (round) => round(Infinity));
    let firstFlush: { atMs: number; position: number } | undefined;
    for (;;) {
      signal.throwIfAborted();
      const terms = await this.askForLease();
      if (terms) return this.session(new Lease(this, board, terms), (round) => round(Infinity));
      const { entity, position } = await client.boards.flush(board);
      if (!firstFlush) say(`${entity.bundler} has the board, and is asked to bundle now`);
      firstFlush ??= { atMs: performance.now(), position };
      // A dead bundler would make no event, and its lease would expire.
      const hasBundled = position > firstFlush.position && entity.landed === 0;
      const hasKeptLease = performance.now() - firstFlush.atMs > FLUSH_TIMEOUT_MS;
      if (entity.bundler && (hasBundled || hasKeptLease)) return undefined;
      await pause(FLUSH_POLL_MS, signal);
    }
  }

  /** Bundles until the signal aborts. Unless `isScheduled`, work is bundled as soon as it lands. */
  async watch(isScheduled: boolean): Promise<void> {
    const { say, signal } = this.options;
    const warn = ({ error }: { error?: string }, message: string): void => say(`${message}: ${error}`, 'warn');
    this.isScheduled = isScheduled;
    const loop = new WorkLoop(this, { warn, error: warn });
    loop.start();
    await pause(Infinity, signal);
    await loop.stop(0);
  }

  find(): Candidate[] {
    return [{ id: this.options.board }];
  }

  async claim(): Promise<Claim> {
    if (performance.now() < this.nextClaimMs) return {};
    try {
      const lease = await this.askForLease();
      if (lease) return { job: { lease, run: (held) => this.bundleWhileHeld(held) } };
      this.sayOnce('another bundler has the board; this one takes over if that stops');
      this.nextClaimMs = performance.now() + STANDBY_MS;
    } catch (error) {
      this.postponeAfter(error);
    }
    return {};
  }

  heartbeat(id: string, lease: string, options: CallOptions): Promise<unknown> {
    return this.options.client.boards.heartbeat(id, { lease }, options);
  }

  release(id: string, lease: string, options: CallOptions): Promise<unknown> {
    return this.options.client.boards.resign(id, { lease }, { ...options, retryMs: 0 });
  }

  events(signal: AbortSignal): AsyncIterable<HistoryItem> {
    return this.options.client.follow({ kind: kind.name, id: this.options.board }, { signal });
  }

  onEvent({ type }: CloudEvent): boolean {
    if (!IGNORED_EVENTS.test(type)) this.boardChanged.notify();
    return false;
  }

  /** Returns nothing if another bundler has the board. */
  private async askForLease(): Promise<LeaseGrant | undefined> {
    const { client, board, worker, ttlMs = DEFAULT_TTL_MS, signal } = this.options;
    try {
      const { lease } = await client.boards.claim(board, { worker, ttlMs }, { signal });
      return { id: lease, ttlMs };
    } catch (error) {
      if (isError(error, 'lease_held')) return undefined;
      throw error;
    }
  }

  private async bundleWhileHeld(lease: Lease): Promise<void> {
    const { client, board, pollMs = REMOTE_POLL_MS } = this.options;
    try {
      await this.session(lease, async (round, signal) => {
        while (!signal.aborted) {
          await round(this.isScheduled ? Date.now() : Infinity);
          const { nextBundleAt } = await client.boards.get(board, {}, { signal });
          const dueMs = Date.parse(nextBundleAt ?? '') - Date.now();
          await this.boardChanged.wait(dueMs > 0 ? Math.min(dueMs, pollMs) : pollMs, signal);
          await pause(DEBOUNCE_MS, signal);
        }
      });
      this.nextClaimMs = performance.now() + STANDBY_MS;
    } catch (error) {
      this.postponeAfter(error);
    }
  }

  /** Reports an error, and leaves the board to other bundlers for a while. */
  private postponeAfter(error: unknown): void {
    const { signal, pollMs = REMOTE_POLL_MS } = this.options;
    if (!signal.aborted) this.sayOnce(messageOf(error), 'warn');
    // A board that does not exist yet may be made at any moment.
    this.nextClaimMs = performance.now() + (isError(error, 'not_found') ? STANDBY_MS / 2 : pollMs);
  }

  /** Does rounds under a lease, and then releases the lease. A dry run has no lease. */
  private async session<T>(
    lease: Lease | undefined,
    work: (round: RunRound, signal: AbortSignal) => Promise<T>,
  ): Promise<T> {
    const { slowRemoteMs = SLOW_REMOTE_MS } = this.options;
    try {
      return await withDeadline(Infinity, [this.options.signal, lease?.signal], async (signal) => {
        const aroundRemote = <Result>(exchange: () => Promise<Result>): Promise<Result> =>
          noticingDelay(board, slowRemoteMs, exchange);
        const board: Board = new Board({ ...this.options, signal, aroundRemote }, { signal });
        board.lease = lease?.id;
        const session = new Session(board, { ...this.options, signal });
        return work((nowMs) => this.round(board, session, signal, nowMs), signal);
      });
    } finally {
      await lease?.release();
    }
  }

  /** Gives what went wrong. */
  private async round(board: Board, session: Session, signal: AbortSignal, nowMs: number): Promise<string[]> {
    const saidBefore = this.said;
    this.said = new Set();
    // What holds from one round to the next is said once.
    const say: Round['say'] = (message, level) =>
      saidBefore.has(message) ? void this.said.add(message) : this.sayOnce(message, level);
    const troubles = new Troubles(board, signal, say);
    try {
      await session.round(troubles, say, nowMs);
    } catch (error) {
      // `watch` tells of an error that ends the session, and must know if it has done so before.
      this.said = saidBefore;
      throw error;
    }
    await troubles.report();
    return troubles.all;
  }

  private sayOnce(message: string, level?: 'warn'): void {
    if (!this.said.has(message)) this.options.say(message, level);
    this.said.add(message);
  }
}
