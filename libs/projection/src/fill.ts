import { setImmediate, setTimeout as sleep } from 'node:timers/promises';
import { followLog, type Entry, type Log } from '@wakeline/log';
import type { CommitDelay } from './commit-delay.js';
import type { Committed, More } from './committer.js';
import { commitUpToFailure, isCausedByEvents } from './failing-event.js';
import type { Store } from './store.js';

/** A transaction that applies a backlog commits when no batch has come for this long. */
const BACKLOG_TIMEOUT_MS = 200;

export interface Filling {
  /** The checkpoint to go on from. */
  position: number;
  /** Up to here the log is a backlog, which is applied in long transactions. */
  end: number;
  transactionMs: number;
  signal: AbortSignal;
  /** It is asked before each commit, until it says that the commit is due. What arrives meanwhile joins the commit. */
  delay?: CommitDelay;
}

/** Feeds the log to a store, and yields after each commit. It yields the same position again while the log is quiet. */
export async function* fill<Tables>(
  store: Store<Tables>,
  log: Log,
  filling: Filling,
): AsyncGenerator<Committed & { beganMs: number }> {
  const { end, transactionMs, delay } = filling;
  let { position } = filling;
  const ending = new AbortController();
  const abort = (): void => ending.abort();
  filling.signal.addEventListener('abort', abort);
  if (filling.signal.aborted) abort();
  const batches = followLog(log, { after: position, signal: ending.signal });
  let coming: Promise<IteratorResult<Entry[], unknown>> | undefined;
  let lastRead = position;

  /** Gives nothing at the end, or if `timeout` resolves first. The batch that was awaited is then kept for the next call. */
  async function nextBatch(timeout?: Promise<undefined>): Promise<Entry[] | undefined> {
    coming ??= batches.next();
    const result = await (timeout ? Promise.race([coming, timeout]) : coming);
    if (!result || result.done) return undefined;
    coming = undefined;
    lastRead = result.value.at(-1)?.position ?? lastRead;
    return result.value;
  }

  async function gather(first: Entry[]): Promise<Entry[]> {
    if (!delay || first.length === 0) return first;
    let entries = first;
    let isRelevant = first.some(store.concerns);
    for (let steps = 0; ; steps++) {
      const isDue = await delay({ count: entries.length, isRelevant, steps });
      const arrived = (await nextBatch(setImmediate(undefined))) ?? [];
      entries = entries.concat(arrived);
      if (isDue) return entries;
      isRelevant ||= arrived.some(store.concerns);
    }
  }

  /** Gives one transaction the further batches of the backlog, for as long as that transaction may last. */
  function moreOfBacklog(): More | undefined {
    if (lastRead >= end) return undefined;
    const deadlineMs = performance.now() + transactionMs;
    return async () => {
      const mayGoOn = lastRead < end && performance.now() < deadlineMs;
      return mayGoOn ? nextBatch(sleep(BACKLOG_TIMEOUT_MS, undefined)) : undefined;
    };
  }

  async function commit(entries: Entry[]): Promise<Committed> {
    if (entries.length === 0) return { position, stall: undefined, quarantined: [], traced: [] };
    try {
      return await store.commit(position, entries, moreOfBacklog());
    } catch (error) {
      if (!isCausedByEvents(error)) throw error;
      return commitUpToFailure(store, log, position, lastRead);
    }
  }

  try {
    for (let first = await nextBatch(); first; first = await nextBatch()) {
      const entries = await gather(first);
      const beganMs = Date.now();
      const committed = await commit(entries);
      position = committed.position;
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
