import type { Progress } from './progress.js';

/** A commit that waits carries more events, and stays out of the way of whatever its first event set going. */
const STEP_MS = 20;
/** A commit that would only move the checkpoint past other kinds' events waits this many times as long. */
const IRRELEVANT_FACTOR = 5;
/** A commit that has gathered this many entries is of a busy log, and waits `BUSY_FACTOR` times as long. */
const BUSY_ENTRIES = 16;
const BUSY_FACTOR = 4;

/** The entries that a commit has so far. */
export interface Gathered {
  count: number;
  /** Whether any of the entries changes more than the checkpoint. */
  isRelevant: boolean;
  /** How many steps the commit has waited. */
  steps: number;
}

/** Waits at most one step, and says whether the commit is now due. */
export type CommitDelay = (gathered: Gathered) => Promise<boolean>;

/** A commit never waits while the view is before `backlogEnd`, or while a query waits for the view. */
export function commitDelay(progress: Progress, backlogEnd: number, signal: AbortSignal): CommitDelay {
  const isUrgent = (): boolean => progress.position < backlogEnd || progress.hasWaitingQuery || signal.aborted;
  return async ({ count, isRelevant, steps }) => {
    const maxSteps = (isRelevant ? 1 : IRRELEVANT_FACTOR) * (count >= BUSY_ENTRIES ? BUSY_FACTOR : 1);
    if (isUrgent() || steps >= maxSteps) return true;
    await progress.sleepUnlessQueried(STEP_MS, signal);
    return isUrgent() || steps + 1 >= maxSteps;
  };
}
