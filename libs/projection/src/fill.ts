import { setImmediate, setTimeout as sleep } from 'node:timers/promises';
import { followShared, type Entry, type Log } from '@wakeline/log';
import type { Committed, More } from './committer.js';
import { commitUpToFailure, isCausedByEvents } from './failing-event.js';
import type { Store } from './store.js';

const BACKLOG_GAP_MS = 200;
/** Short, so that a writer whose consumer or link is dead notices within seconds, and makes way. */
const PULL_MS = 1000;

export interface Filling {
  /** The checkpoint to go on from. */
  position: number;
  /** Up to here the log is a backlog, which is applied in long transactions. */
  end: number;
  transactionMs: number;
  signal: AbortSignal;
  /** Waited for before each commit, until it says that it is time. What arrives meanwhile is part of it. */
  pace?(gathered: { count: number; ours: boolean }, waits: number): Promise<boolean>;
}

/** Feeds the log to a store, and yields after each commit. It yields the same position again while the log is quiet. */
export async function* fill<Tables>(
  store: Store<Tables>,
  log: Log,
  filling: Filling,
): AsyncGenerator<Committed & { beganMs: number }> {
  const { end, transactionMs } = filling;
  let { position } = filling;
  const ending = new AbortController();
  const abort = (): void => ending.abort();
  filling.signal.addEventListener('abort', abort);
  if (filling.signal.aborted) abort();
  const batches = followShared(log, position, ending.signal, PULL_MS);
  let coming: Promise<IteratorResult<Entry[], unknown>> | undefined;
  let read = position;

  /** Gives nothing at the end, or if `patience` resolves first; the batch that was awaited is then kept for the next call. */
  async function next(patience?: Promise<undefined>): Promise<Entry[] | undefined> {
    coming ??= batches.next();
    const result = await (patience ? Promise.race([coming, patience]) : coming);
    if (!result || result.done) return undefined;
    coming = undefined;
    read = result.value.at(-1)?.position ?? read;
    return result.value;
  }

  async function commit(entries: Entry[], more: More | undefined): Promise<Committed> {
    if (entries.length === 0) return { position, stall: undefined, quarantined: [], traced: [] };
    try {
      return await store.commit(position, entries, more);
    } catch (error) {
      if (!isCausedByEvents(error)) throw error;
      return commitUpToFailure(store, log, position, read);
    }
  }

  try {
    for (let first: Entry[] | undefined; (first = await next());) {
      let ours = first.some(store.concerns);
      for (let [waits, due] = [0, first.length === 0]; filling.pace && !due; waits++) {
        due = await filling.pace({ count: first.length, ours }, waits);
        const came = (await next(setImmediate(undefined))) ?? [];
        [first, ours] = [first.concat(came), ours || came.some(store.concerns)];
      }
      const [beganMs, deadline] = [Date.now(), performance.now() + transactionMs];
      const more = async (): Promise<Entry[] | undefined> =>
        read < end && performance.now() < deadline ? next(sleep(BACKLOG_GAP_MS, undefined)) : undefined;
      const committed = await commit(first, read < end ? more : undefined);
      ({ position } = committed);
      yield { ...committed, beganMs };
      if (committed.stall) return;
    }
  } finally {
    filling.signal.removeEventListener('abort', abort);
    abort();
    coming?.catch(() => undefined);
    await batches.return(undefined);
  }
}
