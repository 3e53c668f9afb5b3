import type { FailureDetails } from '@wakeline/domain';
import { remainingTimeMs } from './budget.js';
import type { Attempt } from './run-history.js';
import type { RunJournal } from './run-journal.js';

/** A backoff doubles up to this. A longer first backoff raises the limit. */
export const MAX_BACKOFF_MS = 60_000;
/** More doublings than this could overflow a number. */
const MAX_DOUBLINGS = 32;
/** The failures that another attempt would only meet again. */
const PERMANENT_FAILURE_REASONS = ['permanent', 'bad_input', 'bad_output', 'missing', 'workers_lost'];

export interface RetryPolicy {
  retries: number;
  backoffMs: number;
  /** What follows the last retry. */
  onFailure: 'fail' | 'escalate' | 'continue';
}

/** Decides what follows an attempt: the next step, a retry, a question for a person, or a failure. */
export function decideNext(
  journal: RunJournal,
  policy: RetryPolicy,
  { step, error, durationMs }: { step: string; error?: FailureDetails | undefined; durationMs: number },
): Pick<Attempt, 'next' | 'backoffMs'> {
  if (!error) return { next: 'continue' };
  if (error.reason === 'budget_spent' || error.reason === 'cancelled') return { next: 'fail' };
  // A workflow asks a person with `run.approval`.
  if (error.reason === 'escalated' && journal.summary.blueprint) return { next: 'escalate' };

  const { failureCount } = journal.history.unfinishedStep(step);
  const mayRetry = failureCount < policy.retries && !PERMANENT_FAILURE_REASONS.includes(error.reason);
  if (!mayRetry) return { next: policy.onFailure };

  const doubledMs = policy.backoffMs * 2 ** Math.min(failureCount, MAX_DOUBLINGS);
  const limitMs = Math.max(policy.backoffMs, MAX_BACKOFF_MS);
  const remainingMs = Math.max(0, remainingTimeMs(journal) - durationMs);
  return { next: 'retry', backoffMs: Math.ceil(Math.min(doubledMs, limitMs, remainingMs)) };
}
