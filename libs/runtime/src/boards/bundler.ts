import { board as kind, isError, messageOf, WakelineError } from '@wakeline/domain';
import { Bell, pause, withDeadline } from '@wakeline/sdk';
import { repeat } from '../context.js';
import { ForgeError } from '../forges/forge.js';
import { openForge } from '../forges/open.js';
import { GitError } from '../git/git.js';
import { discardWorktrees } from '../git/worktrees.js';
import { Lease } from '../lease.js';
import { Board, type BoardOptions } from './board.js';
import { checkBundleName, checkRepository } from './fitness.js';
import { gather } from './gather.js';
import { Issues } from './issues.js';
import { Judge, type CheckOptions } from './judge.js';
import { recover } from './recover.js';
import type { Round } from './round.js';
import { Settling } from './settle.js';
import { tidy } from './tidy.js';

const POLL_MS = 30_000;
const RETRY_MS = 1000;
/** Events that come within this time are dealt with in one round. */
const GATHER_MS = 250;
/** Longer than a dead bundler's lease lasts by default. */
const PATIENCE_MS = 15_000;
/** Events that leave a bundler nothing to do. Its own could keep it going round a fault. */
const QUIET = /\.(progressed|claimed|resigned|bundled|revised|tidied|raised|dismissed)\.v1$/;
const MAX_PASSES = 5;
const PERMISSION = 'permission';
const DENIED = /permission|denied|not allowed|protected branch|authentication failed|error: 40[13]/i;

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
    const { client, board, signal, pollMs = POLL_MS } = this.options;
    const listening = repeat(RETRY_MS, signal, async () => {
      for await (const { event } of client.follow({ kind: kind.name, id: board }, { signal }))
        if (!QUIET.test(event.type)) this.bell.ring();
    });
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
    const { client, board: id, ttlMs = 10_000 } = this.options;
    const lease = leaseId
      ? new Lease(ttlMs, (calls) => client.boards.heartbeat(id, { lease: leaseId }, calls))
      : undefined;
    try {
      return await withDeadline(Infinity, [this.options.signal, lease?.signal], async (signal) => {
        const options = { ...this.options, signal };
        const board = new Board(options, { signal });
        board.lease = leaseId;
        let parts:
          (Pick<Round, 'clone' | 'forge' | 'judge'> & { issues: Issues | undefined; place: string }) | undefined;
        const round = async (nowMs: number): Promise<string[]> => {
          const summary = await board.summary();
          const place = `${summary.base} ${summary.repository}`;
          return this.round(board, signal, async (each, say) => {
            if (parts?.place !== place) {
              const { clone } = await board.open();
              const forge = await openForge(board, summary, clone, board.secrets, options);
              await discardWorktrees(clone);
              parts = {
                place,
                clone,
                forge,
                judge: new Judge(board, clone, forge, options),
                issues: forge.tracker && new Issues(forge.tracker),
              };
            }
            const { issues, ...shared } = parts;
            await steps({ ...shared, board, summary, each, say }, issues, nowMs);
          });
        };
        return work(round, signal);
      });
    } finally {
      lease?.end();
      if (leaseId) await client.boards.resign(id, { lease: leaseId }, { retryMs: 0 }).catch(() => undefined);
    }
  }

  /** Gives what went wrong. A missing permission stays up as a notice until a round goes without one. */
  private async round(
    board: Board,
    signal: AbortSignal,
    work: (each: Round['each'], say: Round['say']) => Promise<void>,
  ): Promise<string[]> {
    const [troubles, denied, before] = [[] as string[], [] as string[], this.said];
    this.said = new Set();
    // What holds from one round to the next is said once.
    const say: Round['say'] = (message, level) =>
      before.has(message) ? void this.said.add(message) : this.sayOnce(message, level);
    const each: Round['each'] = async (what, piece) => {
      signal.throwIfAborted();
      try {
        return await piece().then(() => true);
      } catch (error) {
        if (signal.aborted || isError(error, 'lease_lost')) throw error;
        // It ends the session, so that a bundler in the right clone can have the lease.
        if (isError(error, 'wrong_clone')) {
          this.said = before;
          throw error;
        }
        // The board has moved on under this piece, and the next round sees how.
        if (
          error instanceof WakelineError &&
          ['not_open', 'not_landed', 'not_held', 'no_item', 'merging'].includes(error.reason ?? '')
        )
          return false;
        const trouble = board.failure(`${what} failed: ${messageOf(error)}`);
        if (
          error instanceof ForgeError
            ? error.trouble === PERMISSION
            : error instanceof GitError && DENIED.test(error.message)
        )
          denied.push(trouble);
        troubles.push(trouble);
        say(trouble, 'warn');
        return false;
      }
    };
    await each('the round', () => work(each, say));
    const raised = (await board.summary()).notices.some(({ key }) => key === PERMISSION);
    if (denied[0] && !raised)
      await board.send('raise', { key: PERMISSION, kind: PERMISSION, message: denied[0].slice(0, 1024) });
    if (raised && troubles.length === 0) await board.send('dismiss', { key: PERMISSION });
    return troubles;
  }

  private sayOnce(message: string, level?: 'warn'): void {
    if (!this.said.has(message)) this.options.say(message, level);
    this.said.add(message);
  }
}

/** Agents are freed before anything else. Pull requests are looked at before issues, which a merge closes. */
async function steps(round: Round, issues: Issues | undefined, nowMs: number): Promise<void> {
  const { board, clone, each } = round;
  await clone.fetch();
  await checkRepository(board, clone);
  await each('recovery', () => recover(round));
  const hasRoom = await each('bundling', () => Promise.resolve(checkBundleName(clone)));
  // A merge may mend the base, or make another bundle stale.
  for (let tip = '', passes = 0; tip !== clone.tip && passes < MAX_PASSES; passes++) {
    tip = clone.tip;
    for (const bundle of await board.bundles())
      if (bundle.state === 'open') await each(`bundle ${bundle.bundle}`, () => new Settling(round, bundle).run());
    if (hasRoom) await gather(round, nowMs);
  }
  if (issues) await each('reading the issues', () => issues.sync(round));
  await tidy(round);
}
