// What is left of a run's budget of time and steps, and of its room for outputs. The ledger keeps its tokens and dollars.
import type { RunSummary } from '@wakeline/domain';
import { formatMiB } from '../format-mib.js';
import { RunFailure } from './run-failure.js';
import type { RunJournal } from './run-journal.js';

/** @limit runs All of a run's outputs together, which the worker keeps in memory. */
const MAX_TOTAL_OUTPUT_CHARS = 64 * 1024 * 1024;

const BUDGET_UNITS = { steps: 'steps', timeMs: 'ms' } as const;

export function replyCutOffError(maxOutputTokens: number, cap: string): RunFailure {
  return new RunFailure(
    'budget_spent',
    `The reply was cut off at ${maxOutputTokens} tokens, which is all that ${cap} allowed`,
  );
}

export function budgetSpentError({ budget, workflow }: RunSummary, limit: keyof typeof BUDGET_UNITS): RunFailure {
  const amount = `${budget[limit]} ${BUDGET_UNITS[limit]}`;
  const remedy = workflow ? 'start a new run' : 'repeat it';
  return new RunFailure('budget_spent', `The run has used its ${amount}; ${remedy} with a larger budget.${limit}`);
}

/** The result is negative once the budget is overdrawn. */
export function remainingTimeMs(journal: RunJournal): number {
  const { budget, usage } = journal.summary;
  return isCleaningUp(journal) ? Infinity : (budget.timeMs ?? Infinity) - usage.timeMs;
}

export function throwIfNoStepsLeft(journal: RunJournal): void {
  const { budget, usage } = journal.summary;
  if (usage.steps >= (budget.steps ?? Infinity) && !isCleaningUp(journal)) {
    throw budgetSpentError(journal.summary, 'steps');
  }
}

export function hasRoomForOutput({ history }: RunJournal, output = ''): boolean {
  return history.totalOutputChars + output.length <= MAX_TOTAL_OUTPUT_CHARS;
}

export function throwIfNoRoomForOutput(journal: RunJournal, output: string | undefined): void {
  if (hasRoomForOutput(journal, output)) return;
  throw new RunFailure('too_large', `The run's outputs are over ${formatMiB(MAX_TOTAL_OUTPUT_CHARS)} in all`);
}

/** Compensations and the steps of `onFailure` must run even if the run has failed for lack of time or steps. */
function isCleaningUp({ summary, history }: RunJournal): boolean {
  return history.unwinding !== undefined || summary.provenance !== null;
}
