// The rules for thinking and prompt caching that Claude models have on both Anthropic's API and Bedrock.
import type { LanguageModelV3Prompt, SharedV3ProviderOptions } from '@ai-sdk/provider';
import type { ReasoningEffort } from '@wakeline/domain';
import type { ModelRequest } from './model-request.js';
import { nearestEffortOf, STANDARD_EFFORTS, thinkingBudgetOf } from './reasoning-effort.js';

const MIN_THINKING_TOKENS = 1024;
/**
 * Captures the major and minor version, which come before or after the family's name. A date is not a minor version.
 */
const CLAUDE_VERSION = /claude-(?:[a-z]+-)?v?(\d+)(?:[-.](\d)(?!\d))?/;
const ALWAYS_THINKING_FAMILY = /fable|mythos/;

export interface ThinkingOptions {
  type?: 'adaptive' | 'enabled' | 'disabled';
  budgetTokens?: number;
  effort?: ReasoningEffort | undefined;
  /**
   * The newest models refuse a thinking block once anything before it has changed, as happens when the history is
   * trimmed or a tool is added. With this option, they drop such a block instead.
   */
  shouldDropStaleBlocks?: boolean;
}

/**
 * Translates a request's reasoning effort into the thinking options that this version of Claude accepts.
 * `hasForcedToolCall` is true if the library gets JSON by forcing a tool call, which can't be combined with thinking.
 */
export function thinkingOptionsOf(modelId: string, request: ModelRequest, hasForcedToolCall: boolean): ThinkingOptions {
  const { reasoningEffort: requestedEffort, maxOutputTokens, prompt } = request;
  const version = claudeVersionOf(modelId);
  const isAlwaysThinking = ALWAYS_THINKING_FAMILY.test(modelId);
  const effort = requestedEffort && nearestEffortOf(requestedEffort, effortLevelsOf(version));

  const refusesStaleBlocks = version >= (isAlwaysThinking ? 5.1 : 5.5);
  if (refusesStaleBlocks) return { type: 'adaptive', effort, shouldDropStaleBlocks: true };

  // Models before 3.7 can't think.
  if (!requestedEffort || version < 3.7) return {};

  // Models from 4.6 on take a level of effort.
  if (version >= 4.6) {
    if (requestedEffort === 'none' && !isAlwaysThinking) return { type: 'disabled' };
    return hasForcedToolCall ? { effort } : { type: 'adaptive', effort };
  }

  // The models between take a budget of tokens.
  const budgetTokens = thinkingBudgetOf(requestedEffort, maxOutputTokens);
  if (budgetTokens < MIN_THINKING_TOKENS || hasForcedToolCall || isInToolLoopWithoutThinking(prompt)) return {};
  return { type: 'enabled', budgetTokens };
}

/**
 * Claude caches a prompt only up to a marker. The first marker follows the tools and the system instruction, and the
 * last marker ends the prompt. A third is where the previous request ended, since Claude looks back only 20 blocks for
 * its cache.
 */
export function withCacheMarkers(request: ModelRequest, marker: SharedV3ProviderOptions): LanguageModelV3Prompt {
  const { prompt, shouldCachePrompt } = request;
  const markedIndexes = [prompt.findLastIndex(({ role }) => role === 'system')];
  if (shouldCachePrompt) {
    const endOfPreviousRequest = prompt.findLastIndex(({ role }) => role === 'assistant') - 1;
    markedIndexes.push(prompt.length - 1, endOfPreviousRequest);
  }
  return prompt.map((message, at) => (markedIndexes.includes(at) ? { ...message, providerOptions: marker } : message));
}

/** Returns 4.5 for `claude-sonnet-4-5-20250929`. An id with no version counts as newer than any known model. */
export function claudeVersionOf(modelId: string): number {
  const [, major, minor = '0'] = CLAUDE_VERSION.exec(modelId) ?? [];
  return major ? Number(`${major}.${minor}`) : Infinity;
}

function effortLevelsOf(version: number): ReasoningEffort[] {
  return version > 4.6 ? [...STANDARD_EFFORTS, 'xhigh', 'max'] : [...STANDARD_EFFORTS, 'max'];
}

/** Claude refuses a budget for thinking in the middle of a series of tool calls that did not begin with thinking. */
function isInToolLoopWithoutThinking(prompt: LanguageModelV3Prompt): boolean {
  const replies = prompt.filter((message) => message.role === 'assistant');
  const lastAnswerIndex = replies.findLastIndex(({ content }) => content.every(({ type }) => type !== 'tool-call'));
  const firstReplyOfLoop = replies[lastAnswerIndex + 1];
  return firstReplyOfLoop !== undefined && firstReplyOfLoop.content[0]?.type !== 'reasoning';
}
