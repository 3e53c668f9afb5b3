import { board as boardKind, isError, messageOf, type CloudEvent, type HistoryItem } from '@wakeline/domain';
import { Wakeup, sleep, withDeadline, type CallOptions } from '@wakeline/sdk';
import {
  Lease,
  WorkLoop,
  type WorkCandidate,
  type ClaimResult,
  type LeaseGrant,
  type WorkSource,
} from '@wakeline/worker';
import { BoardClient } from '../shared/board-client.js';
import { DEFAULT_SLOW_REMOTE_MS, type BoardOptions, type Reporter } from '../shared/board-options.js';
import { BundlerSession } from './bundler-session.js';
import type { CheckOptions } from './checker.js';
import { withSlowRemoteNotice } from './notices.js';
import { RoundErrors } from './round-errors.js';

const DEFAULT_TTL_MS = 10_000;
const DEFAULT_REMOTE_POLL_MS = 30_000;
/** How often a watching bundler tries to claim a board that another bundler holds. */
const STANDBY_POLL_MS = 2000;
/** How often it tries to claim a board that does not exist yet, and may be created at any moment. */
const MISSING_BOARD_POLL_MS = 1000;
/** How often `once` checks whether the bundler that holds the board has done the round. */
const FLUSH_POLL_MS = 250;
/** This is longer than a dead bundler's lease lasts by default. */
const FLUSH_TIMEOUT_MS = 15_000;
/** Events that arrive within this time are handled in one round. */
const DEBOUNCE_MS = 250;
/**
 * Events that leave a bundler nothing to do. A bundler that woke for its own events could repeat a fault without end.
 */
const IGNORED_EVENTS = /\.(progressed|claimed|resigned|bundled|revised|tidied|raised|flagged|dismissed)\.v1$/;

/** Runs one round, which bundles the work that is due by this time, or all work for `Infinity`. Returns its errors. */
type RunRound = (dueByMs: number) => Promise<string[]>;

export interface BundlerOptions extends BoardOptions, CheckOptions {
  signal: AbortSignal;
  /** The name of this process, which the board shows as its bundler. */
  worker: string;
  /** The TTL of the board's lease. */
  ttlMs?: number | undefined;
  /** How often to look at the remote when the board has no new event. */
  pollMs?: number | undefined;
}

/**
 * A board's bundler: it gathers landed items into bundles, checks and merges them, and frees stuck agents. It does that
 * in rounds, and only while it holds the board's one lease. This class gets and keeps the lease, and decides when a
 * round runs. `BundlerSession` has the steps of a round.
 */
export class Bundler implements WorkSource {
  readonly kind = boardKind.name;
  readonly workName = 'board';
  readonly concurrency = 1;
  /** `find` sends no request, so polls cost nothing. `nextClaimAtMs` sets the pace of claims. */
  readonly pollMs = 250;
  private readonly boardChanged = new Wakeup();
  private nextClaimAtMs = -Infinity;
  private isScheduled = false;
  /** The messages since the latest round began. A message that stays true from round to round is printed only once. */
  private recentMessages = new Set<string>();

  constructor(private readonly options: BundlerOptions) {}

  /**
   * Runs one round for all that has landed, and returns the round's errors. If another bundler holds the board, that
   * bundler is asked to run the round, and this returns undefined.
   */
  async once(): Promise<string[] | undefined> {
    const { client, board, dryRun, signal } = this.options;
    const bundleEverything = (runRound: RunRound): Promise<string[]> => runRound(Infinity);
    if (dryRun) return this.withSession(undefined, bundleEverything);

    let firstFlush: { atMs: number; position: number } | undefined;
    for (;;) {
      signal.throwIfAborted();
      const grant = await this.tryClaimLease();
      if (grant) return this.withSession(new Lease(this, board, grant), bundleEverything);

      // `flush` makes all landed work due at once.
      const { entity, position } = await client.boards.flush(board);
      if (!firstFlush) {
        this.options.report(`${entity.bundler} has the board, and is asked to bundle now`);
        firstFlush = { atMs: performance.now(), position };
      }
      // Either sign shows that the other bundler is alive: a dead one would add no event, and its lease would expire.
      const hasBundled = position > firstFlush.position && entity.landed === 0;
      const hasKeptLease = performance.now() - firstFlush.atMs > FLUSH_TIMEOUT_MS;
      if (entity.bundler && (hasBundled || hasKeptLease)) return undefined;
      await sleep(FLUSH_POLL_MS, signal);
    }
  }

  /** Runs rounds until the signal aborts. Work waits for the board's schedule only if `isScheduled`. */
  async watch(isScheduled: boolean): Promise<void> {
    const warn = ({ error }: { error?: string }, message: string): void =>
      this.options.report(`${message}: ${error}`, 'warn');
    this.isScheduled = isScheduled;
    const loop = new WorkLoop(this, { warn, error: warn });
    loop.start();
    await sleep(Infinity, this.options.signal);
    await loop.stop(0);
  }

  // The methods from `find` to `onEvent` implement `WorkSource`, for the loop that `watch` starts.

  find(): WorkCandidate[] {
    return [{ id: this.options.board }];
  }

  async claim(): Promise<ClaimResult> {
    if (performance.now() < this.nextClaimAtMs) return {};
    try {
      const grant = await this.tryClaimLease();
      if (grant) return { job: { lease: grant, run: (lease) => this.runRoundsWhileHeld(lease) } };
      this.reportOnce('another bundler has the board; this one takes over if that stops');
      this.nextClaimAtMs = performance.now() + STANDBY_POLL_MS;
    } catch (error) {
      this.backOffAfter(error);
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
    return this.options.client.follow({ kind: boardKind.name, id: this.options.board }, { signal });
  }

  /** An event starts the next round of a bundler that holds the board. It never calls for a new claim. */
  onEvent({ type }: CloudEvent): boolean {
    if (!IGNORED_EVENTS.test(type)) this.boardChanged.notify();
    return false;
  }

  /** Returns undefined if another bundler holds the board. */
  private async tryClaimLease(): Promise<LeaseGrant | undefined> {
    const { client, board, worker, ttlMs = DEFAULT_TTL_MS, signal } = this.options;
    try {
      const { lease } = await client.boards.claim(board, { worker, ttlMs }, { signal });
      return { id: lease, ttlMs };
    } catch (error) {
      if (isError(error, 'lease_held')) return undefined;
      throw error;
    }
  }

  private async runRoundsWhileHeld(lease: Lease): Promise<void> {
    try {
      await this.withSession(lease, async (runRound, signal) => {
        while (!signal.aborted) {
          await runRound(this.isScheduled ? Date.now() : Infinity);
          await this.waitForNextRound(signal);
        }
      });
      this.nextClaimAtMs = performance.now() + STANDBY_POLL_MS;
    } catch (error) {
      this.backOffAfter(error);
    }
  }

  /** Waits until the board changes, landed work becomes due, or it is time to look at the remote again. */
  private async waitForNextRound(signal: AbortSignal): Promise<void> {
    const { client, board, pollMs = DEFAULT_REMOTE_POLL_MS } = this.options;
    const { nextBundleAt } = await client.boards.get(board, {}, { signal });
    const untilDueMs = nextBundleAt ? Date.parse(nextBundleAt) - Date.now() : 0;
    await this.boardChanged.wait(untilDueMs > 0 ? Math.min(untilDueMs, pollMs) : pollMs, signal);
    await sleep(DEBOUNCE_MS, signal);
  }

  /** Reports an error, and leaves the board to other bundlers for a while. */
  private backOffAfter(error: unknown): void {
    const { signal, pollMs = DEFAULT_REMOTE_POLL_MS } = this.options;
    if (!signal.aborted) this.reportOnce(messageOf(error), 'warn');
    const delayMs = isError(error, 'not_found') ? MISSING_BOARD_POLL_MS : pollMs;
    this.nextClaimAtMs = performance.now() + delayMs;
  }

  /** Lets `work` run rounds under a lease, and then releases the lease. A dry run has no lease. */
  private async withSession<T>(
    lease: Lease | undefined,
    work: (runRound: RunRound, signal: AbortSignal) => Promise<T>,
  ): Promise<T> {
    const { slowRemoteMs = DEFAULT_SLOW_REMOTE_MS } = this.options;
    try {
      return await withDeadline(Infinity, [this.options.signal, lease?.signal], async (signal) => {
        const wrapRemoteCall = <Result>(call: () => Promise<Result>): Promise<Result> =>
          withSlowRemoteNotice(board, slowRemoteMs, call);
        const board: BoardClient = new BoardClient({ ...this.options, signal, wrapRemoteCall }, { signal });
        board.lease = lease?.id;
        const session = new BundlerSession(board, { ...this.options, signal });
        return work((dueByMs) => this.runRound(board, session, signal, dueByMs), signal);
      });
    } finally {
      await lease?.release();
    }
  }

  /** Runs one round, puts its errors on the board as notices, and returns them. */
  private async runRound(
    board: BoardClient,
    session: BundlerSession,
    signal: AbortSignal,
    dueByMs: number,
  ): Promise<string[]> {
    const previousMessages = this.recentMessages;
    this.recentMessages = new Set();
    const reportIfNew: Reporter = (message, level) => {
      if (previousMessages.has(message)) this.recentMessages.add(message);
      else this.reportOnce(message, level);
    };

    const errors = new RoundErrors(board, signal, reportIfNew);
    try {
      await session.runRound(errors, reportIfNew, dueByMs);
    } catch (error) {
      // `backOffAfter` reports an error that ends the session, and must know whether it has reported that error before.
      this.recentMessages = previousMessages;
      throw error;
    }
    await errors.updateNotices();
    return errors.messages;
  }

  private reportOnce(message: string, level?: 'warn'): void {
    if (!this.recentMessages.has(message)) this.options.report(message, level);
    this.recentMessages.add(message);
  }
}
