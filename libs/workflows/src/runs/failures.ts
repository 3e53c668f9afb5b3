// The failures that several phases of a run share, and the form in which a run's history stores any error.
import { messageOf, shorten, type Failure, type RunSummary } from '@wakeline/domain';
import { AgentError, type Secrets } from '@wakeline/worker';
import { RunFailure } from '../skills/run-failure.js';

/** If this many workers in a row are lost at the same point of a run, the run itself may be what kills them. */
const MAX_LOST_WORKERS = 3;

const BUDGET_UNITS = { tokens: 'tokens', steps: 'steps', timeMs: 'ms' } as const;

/** Converts any error to what a run's history may store: a reason, and a short message without secrets. */
export function toFailure(error: unknown, secrets: Secrets, defaultReason = 'skill_failed'): Failure {
  return { reason: reasonOf(error) ?? defaultReason, message: shorten(secrets.redact(messageOf(error))) };
}

function reasonOf(error: unknown): string | undefined {
  if (error instanceof RunFailure) return error.reason;
  if (error instanceof AgentError) return 'model_failed';
  return undefined;
}

export function budgetSpentError({ budget }: RunSummary, limit: keyof typeof BUDGET_UNITS): RunFailure {
  const amount = `${budget[limit]} ${BUDGET_UNITS[limit]}`;
  return new RunFailure('budget_spent', `The run has used its ${amount}; repeat it with a larger budget.${limit}`);
}

/** Call this before any work that could crash a worker, so that one run can't take down worker after worker. */
export function throwIfTooManyWorkersLost({ lostWorkers }: RunSummary): void {
  if (lostWorkers >= MAX_LOST_WORKERS) {
    throw new RunFailure('workers_lost', `${MAX_LOST_WORKERS} workers in a row fell silent at this point`);
  }
}
