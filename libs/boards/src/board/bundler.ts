import { board as kind, isError, messageOf } from '@wakeline/domain';
import { Bell, pause, withDeadline } from '@wakeline/sdk';
import { Lease, repeat } from '@wakeline/worker';
import { Board, SLOW_REMOTE_MS, type BoardOptions } from './board.js';
import type { CheckOptions } from './judge.js';
import type { Round } from './round.js';
import { Session } from './session.js';
import { noticingDelay, Troubles } from './troubles.js';

const POLL_MS = 30_000;
const RETRY_MS = 1000;
/** Events that come within this time are dealt with in one round. */
const GATHER_MS = 250;
/** Longer than a dead bundler's lease lasts by default. */
const PATIENCE_MS = 15_000;
/** Events that leave a bundler nothing to do. Its own could keep it going round a fault. */
const QUIET = /\.(progressed|claimed|resigned|bundled|revised|tidied|raised|flagged|dismissed)\.v1$/;

export interface BundlerOptions extends BoardOptions, CheckOptions {
  signal: AbortSignal;
  /** Which process this is. */
  worker: string;
  ttlMs?: number | undefined;
  /** How often to look at the remote when nothing has happened here. 30 s by default. */
  pollMs?: number | undefined;
}

/** Does a board's bundling, merging and recovery, under the board's one lease. */
export class Bundler {
  private readonly bell = new Bell();
  private said = new Set<string>();

  constructor(private readonly options: BundlerOptions) {}

  /** One round, for all that has landed. It gives what went wrong; or nothing, if the bundler that has the board did it. */
  async once(): Promise<string[] | undefined> {
    const { client, board, dryRun, say, signal } = this.options;
    if (dryRun) return this.session(undefined, (round) => round(Infinity));
    for (let beganMs: number | undefined, position: number | undefined; ; await pause(RETRY_MS / 4, signal)) {
      signal.throwIfAborted();
      const lease = await this.claim();
      if (lease) return this.session(lease, (round) => round(Infinity));
      const { entity, ...reply } = await client.boards.flush(board);
      if (beganMs === undefined) say(`${entity.bundler} has the board, and is asked to bundle now`);
      beganMs ??= performance.now();
      position ??= reply.position;
      // If it were dead, it would make no event, and its lease would end.
      const alive = (reply.position > position && entity.landed === 0) || performance.now() - beganMs > PATIENCE_MS;
      if (alive && entity.bundler) return undefined;
    }
  }

  /** Until the signal aborts. Unless `scheduled`, work is bundled as soon as it lands. */
  async watch(scheduled: boolean): Promise<void> {
    const { client, board, say, signal, pollMs = POLL_MS } = this.options;
    const listen = async (): Promise<void> => {
      for await (const { event } of client.follow({ kind: kind.name, id: board }, { signal }))
        if (!QUIET.test(event.type)) this.bell.ring();
    };
    const listening = repeat(RETRY_MS, signal, listen, (error) =>
      say(`can't listen to the board's events: ${error}`, 'warn'),
    );
    while (!signal.aborted) {
      try {
        const lease = await this.claim();
        if (!lease) this.sayOnce('another bundler has the board; this one takes over if that stops');
        else
          await this.session(lease, async (round, ending) => {
            for (; !ending.aborted; await pause(GATHER_MS, ending)) {
              await round(scheduled ? Date.now() : Infinity);
              const { nextBundleAt } = await client.boards.get(board, {}, { signal: ending });
              const dueMs = Date.parse(nextBundleAt ?? '') - Date.now();
              await this.bell.wait(dueMs > 0 ? Math.min(dueMs, pollMs) : pollMs, ending);
            }
          });
        await pause(2 * RETRY_MS, signal);
      } catch (error) {
        if (!signal.aborted) this.sayOnce(messageOf(error), 'warn');
        await pause(isError(error, 'not_found') ? RETRY_MS : pollMs, signal);
      }
    }
    await listening;
  }

  private async claim(): Promise<string | undefined> {
    const { client, board, worker, ttlMs, signal } = this.options;
    try {
      return (await client.boards.claim(board, { worker, ttlMs }, { signal })).lease;
    } catch (error) {
      if (isError(error, 'lease_held')) return undefined;
      throw error;
    }
  }

  private async session<T>(
    leaseId: string | undefined,
    work: (round: (nowMs: number) => Promise<string[]>, ending: AbortSignal) => Promise<T>,
  ): Promise<T> {
    const { client, board: id, ttlMs = 10_000, slowRemoteMs = SLOW_REMOTE_MS } = this.options;
    const lease = leaseId
      ? new Lease(ttlMs, (calls) => client.boards.heartbeat(id, { lease: leaseId }, calls))
      : undefined;
    try {
      return await withDeadline(Infinity, [this.options.signal, lease?.signal], async (signal) => {
        const aroundRemote = <Result>(exchange: () => Promise<Result>): Promise<Result> =>
          noticingDelay(board, slowRemoteMs, exchange);
        const board: Board = new Board({ ...this.options, signal, aroundRemote }, { signal });
        board.lease = leaseId;
        const session = new Session(board, { ...this.options, signal });
        const round = (nowMs: number): Promise<string[]> => this.round(board, session, signal, nowMs);
        return work(round, signal);
      });
    } finally {
      lease?.end();
      if (leaseId) await client.boards.resign(id, { lease: leaseId }, { retryMs: 0 }).catch(() => undefined);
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
