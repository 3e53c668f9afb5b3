import { setImmediate, setTimeout as sleep } from 'node:timers/promises';
import type { Entry, Log } from '@wakeline/log';
import type { CommitResult, NextBatch } from '../../schema/committer.js';
import type { ViewSchema } from '../../schema/view-schema.js';
import { BatchReader } from './batch-reader.js';
import type { CommitDelay } from './commit-delay.js';
import { commitUpToFailure, isCausedByEvents } from './failing-event.js';

/** A transaction that applies a backlog commits when no batch has come for this long. */
const BACKLOG_TIMEOUT_MS = 200;

export interface FeedOptions {
  /** The position of the checkpoint to continue from. */
  after: number;
  /** Up to this position the log is a backlog, which is applied in long transactions of many batches. */
  backlogEnd: number;
  maxTransactionMs: number;
  signal: AbortSignal;
  /**
   * It is called before each commit, until it says that the commit is due. Entries that arrive meanwhile join the
   * commit.
   */
  delay?: CommitDelay;
}

/**
 * Follows the log and commits its entries to a view's tables, until the signal aborts or the view stalls.
 * It yields after each commit, with the time at which that commit began. While the log is quiet, it keeps yielding the
 * same position.
 */
export async function* feedLog<Tables>(
  schema: ViewSchema<Tables>,
  log: Log,
  options: FeedOptions,
): AsyncGenerator<CommitResult & { startMs: number }> {
  const reader = new BatchReader(log, options.after, options.signal);
  let position = options.after;

  async function commit(entries: Entry[]): Promise<CommitResult> {
    if (entries.length === 0) return { position, stall: undefined, quarantineDetails: [], tracedEvents: [] };
    try {
      return await schema.commit(position, entries, backlogBatchesOf(reader, options));
    } catch (error) {
      if (!isCausedByEvents(error)) throw error;
      return commitUpToFailure(schema, log, position, reader.position);
    }
  }

  try {
    for (;;) {
      const batch = await reader.next();
      if (!batch) return;
      const entries = await gatherUntilDue(batch, reader, schema.isRelevant, options.delay);

      const startMs = Date.now();
      const result = await commit(entries);
      position = result.position;
      yield { ...result, startMs };
      if (result.stall) return;
    }
  } finally {
    await reader.close();
  }
}

/** Returns the first batch, with all entries that arrive until the delay says that their commit is due. */
async function gatherUntilDue(
  firstBatch: Entry[],
  reader: BatchReader,
  isEntryRelevant: (entry: Entry) => boolean,
  delay: CommitDelay | undefined,
): Promise<Entry[]> {
  if (!delay || firstBatch.length === 0) return firstBatch;

  let entries = firstBatch;
  let isRelevant = firstBatch.some(isEntryRelevant);
  for (let waitedSteps = 0; ; waitedSteps++) {
    const isDue = await delay({ entryCount: entries.length, isRelevant, waitedSteps });
    // With `setImmediate` as its timeout, this takes only what has already arrived.
    const arrived = (await reader.next(setImmediate(undefined))) ?? [];
    entries = entries.concat(arrived);
    if (isDue) return entries;
    isRelevant ||= arrived.some(isEntryRelevant);
  }
}

/** Gives one transaction the further batches of the backlog, for as long as that transaction may last. */
function backlogBatchesOf(reader: BatchReader, { backlogEnd, maxTransactionMs }: FeedOptions): NextBatch | undefined {
  if (reader.position >= backlogEnd) return undefined;

  const deadlineMs = performance.now() + maxTransactionMs;
  return async () => {
    const mayContinue = reader.position < backlogEnd && performance.now() < deadlineMs;
    return mayContinue ? reader.next(sleep(BACKLOG_TIMEOUT_MS, undefined)) : undefined;
  };
}
