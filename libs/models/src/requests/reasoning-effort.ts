// Wakeline has one scale of reasoning effort, from `none` to `max`. This file maps that scale to what a model accepts:
// a few of the levels, or a budget of tokens.
import { REASONING_EFFORTS, type ReasoningEffort } from '@wakeline/domain';

export const STANDARD_EFFORTS = ['low', 'medium', 'high'] as const;

/** The largest of these budgets is the most that every model with a budget accepts. */
const THINKING_TOKENS: Record<ReasoningEffort, number> = {
  none: 0,
  minimal: 1024,
  low: 2048,
  medium: 8192,
  high: 16_384,
  xhigh: 24_576,
  max: 24_576,
};

/** The lowest of a model's levels that is at least `effort`, or else its highest. `levels` must be in rising order. */
export function nearestEffortOf<Level extends ReasoningEffort>(
  effort: ReasoningEffort,
  levels: readonly Level[],
): Level | undefined {
  const rank = REASONING_EFFORTS.indexOf(effort);
  return levels.find((level) => REASONING_EFFORTS.indexOf(level) >= rank) ?? levels.at(-1);
}

/**
 * The budget for a model that takes a number of tokens in place of a level. Thinking counts toward the reply's limit,
 * so half of that limit is kept for the answer.
 */
export function thinkingBudgetOf(effort: ReasoningEffort, maxOutputTokens = Infinity): number {
  return Math.min(THINKING_TOKENS[effort], Math.floor(maxOutputTokens / 2));
}
