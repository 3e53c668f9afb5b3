import { REASONING_EFFORTS, type ReasoningEffort } from '@wakeline/domain';

export const USUAL_EFFORTS = ['low', 'medium', 'high'] as const;

/** The effort for a model that has only these levels, from least to most: the next one up, or else its highest. */
export function nearestEffort<Level extends ReasoningEffort>(
  effort: ReasoningEffort,
  levels: readonly Level[],
): Level | undefined {
  const rank = REASONING_EFFORTS.indexOf(effort);
  return levels.find((level) => REASONING_EFFORTS.indexOf(level) >= rank) ?? levels.at(-1);
}

/** For models that take a number of tokens in place of a level. The most is what every such model accepts. */
const THINKING_TOKENS: Record<ReasoningEffort, number> = {
  none: 0,
  minimal: 1024,
  low: 2048,
  medium: 8192,
  high: 16_384,
  xhigh: 24_576,
  max: 24_576,
};

/** Thinking counts toward the reply's limit, so half of that limit is kept for the answer. */
export function thinkingBudget(effort: ReasoningEffort, maxOutputTokens = Infinity): number {
  return Math.min(THINKING_TOKENS[effort], Math.floor(maxOutputTokens / 2));
}
