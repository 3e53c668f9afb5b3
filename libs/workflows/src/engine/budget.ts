// What is left of a run's budget of time, steps and tokens, and of its room for outputs.
import type { RunSummary } from '@wakeline/domain';
import { formatMiB } from '../format-mib.js';
import { RunFailure } from './run-failure.js';
import type { RunJournal } from './run-journal.js';

/** @limit runs All of a run's outputs together, which the worker keeps in memory. */
const MAX_TOTAL_OUTPUT_CHARS = 64 * 1024 * 1024;

const BUDGET_UNITS = { tokens: 'tokens', steps: 'steps', timeMs: 'ms' } as const;

export function budgetSpentError(
  { budget, parent, workflow }: RunSummary,
  limit: keyof typeof BUDGET_UNITS,
): RunFailure {
  if (parent && limit === 'tokens') {
    return new RunFailure(
      'budget_spent',
      `The run has used its ${budget.tokens} tokens, or a run above it has none left`,
    );
  }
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

/** A run shares its tokens with its children and its parent, and only Wakeline knows what those have used. */
export async function remainingTokens({ client, summary, history, callOptions }: RunJournal): Promise<number> {
  const { id, parent, budget, usage } = summary;
  const hasHadWaits = history.openWaits.size > 0 || history.waitResults.size > 0;
  if (!parent && !hasHadWaits) return (budget.tokens ?? Infinity) - usage.tokens;

  const { left } = await client.runs.tokens(id, {}, callOptions);
  return left;
}

/** Compensations and the steps of `onFailure` must run even if the run has failed for lack of time or steps. */
function isCleaningUp({ summary, history }: RunJournal): boolean {
  return history.unwinding !== undefined || summary.provenance !== null;
}
