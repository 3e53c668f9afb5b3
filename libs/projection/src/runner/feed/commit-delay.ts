import type { ViewProgress } from '../view-progress.js';

/** A commit waits in steps of this length, and as a rule for one step. */
const STEP_MS = 20;
/** A commit that would only move the checkpoint past other kinds' events waits this many times as long. */
const IRRELEVANT_FACTOR = 5;
/** A commit that has gathered this many entries is of a busy log, and waits `BUSY_FACTOR` times as long. */
const MIN_BUSY_ENTRIES = 16;
const BUSY_FACTOR = 4;

/** A commit that is still gathering entries. */
export interface PendingCommit {
  entryCount: number;
  /** Whether any of the entries changes more than the checkpoint. */
  isRelevant: boolean;
  waitedSteps: number;
}

/** Waits at most one step, and returns whether the commit is now due. */
export type CommitDelay = (commit: PendingCommit) => Promise<boolean>;

/**
 * Decides how long a view waits before it commits new events. A commit that waits carries more events, and does not
 * compete for the processor with whatever work its first event has started.
 * A commit never waits while the view is before `backlogEnd`, or while a query waits for the view.
 */
export function createCommitDelay(progress: ViewProgress, backlogEnd: number, signal: AbortSignal): CommitDelay {
  const isUrgent = (): boolean => progress.position < backlogEnd || progress.hasWaitingQuery || signal.aborted;
  return async (commit) => {
    const maxSteps = maxStepsOf(commit);
    if (isUrgent() || commit.waitedSteps >= maxSteps) return true;

    await progress.sleepUnlessQueried(STEP_MS, signal);
    return isUrgent() || commit.waitedSteps + 1 >= maxSteps;
  };
}

function maxStepsOf({ entryCount, isRelevant }: PendingCommit): number {
  const steps = isRelevant ? 1 : IRRELEVANT_FACTOR;
  return entryCount >= MIN_BUSY_ENTRIES ? steps * BUSY_FACTOR : steps;
}
