// The form in which a run's history stores any error, and the failure of a run that kills its workers.
import { messageOf, shorten, WakelineError, type FailureDetails, type RunSummary } from '@wakeline/domain';
import { BudgetRefusedError } from '@wakeline/models';
import type { Logger } from '@wakeline/sdk';
import { AgentError, type Secrets } from '@wakeline/worker';
import { RunFailure } from './run-failure.js';
import type { RunJournal } from './run-journal.js';

/** If this many workers in a row are lost at the same point of a run, the run itself may be what kills them. */
const MAX_LOST_WORKERS = 3;

/** Where a run's work and its errors are reported, and the secrets that must be kept out of those reports. */
export interface RunReporting {
  journal: RunJournal;
  logger: Logger;
  secrets: Secrets;
}

/** Converts any error to what a run's history may store: a reason, and a short message without secrets. */
export function toFailure(error: unknown, secrets: Secrets, defaultReason = 'skill_failed'): FailureDetails {
  return { reason: reasonOf(error) ?? defaultReason, message: shorten(secrets.redact(messageOf(error))) };
}

function reasonOf(error: unknown): string | undefined {
  if (error instanceof RunFailure) return error.reason;
  if (error instanceof BudgetRefusedError) return 'budget_spent';
  if (error instanceof AgentError) return 'model_failed';
  return undefined;
}

/**
 * Converts an error to a failure for the run's history, as `toFailure` does. The history gets no stack, so the stack of
 * an unexpected error also goes to the worker's service log, with `logFields`, for whoever wrote the code that threw.
 */
export function logAndConvertError(
  { journal, logger, secrets }: RunReporting,
  error: unknown,
  logFields: object,
  defaultReason?: string,
): FailureDetails {
  const isExpected = error instanceof RunFailure || error instanceof AgentError || error instanceof WakelineError;
  // After the lease has ended, an error is most likely only the result of the abort.
  if (error instanceof Error && !isExpected && !journal.lease.signal.aborted) {
    const stack = secrets.redact(error.stack ?? error.message);
    logger.warn({ run: journal.summary.id, ...logFields, error: stack }, 'a run threw');
  }
  return toFailure(error, secrets, defaultReason);
}

/** Call this before any work that could crash a worker, so that one run can't take down worker after worker. */
export function throwIfTooManyWorkersLost(summary: RunSummary): void {
  const error = workersLostErrorOf(summary);
  if (error) throw error;
}

export function workersLostErrorOf({ lostWorkers }: RunSummary): RunFailure | undefined {
  if (lostWorkers < MAX_LOST_WORKERS) return undefined;
  return new RunFailure('workers_lost', `${MAX_LOST_WORKERS} workers in a row fell silent at this point`);
}
