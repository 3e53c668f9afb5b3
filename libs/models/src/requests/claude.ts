import type { LanguageModelV3Prompt, SharedV3ProviderOptions } from '@ai-sdk/provider';
import type { ReasoningEffort } from '@wakeline/domain';
import { nearestEffort, thinkingBudget, USUAL_EFFORTS } from './effort.js';
import type { Adjustments, ModelRequest } from './request.js';

const MIN_THINKING_TOKENS = 1024;

export interface Thinking {
  type?: 'adaptive' | 'enabled' | 'disabled';
  budgetTokens?: number;
  effort?: ReasoningEffort | undefined;
  /**
   * The newest models refuse a thinking block once anything before it has changed, as it does when history is trimmed
   * or a tool is added. With this, they drop such a block instead.
   */
  dropsStaleBlocks?: boolean;
}

/** 4.5 for `claude-sonnet-4-5-20250929`. A name with no version is taken for a newer model than any known. */
export function claudeVersion(modelId: string): number {
  const [, major, minor = '0'] = /claude-(?:[a-z]+-)?v?(\d+)(?:[-.](\d)(?!\d))?/.exec(modelId) ?? [];
  return major ? Number(`${major}.${minor}`) : Infinity;
}

/** `forcesTool` says that the library gets JSON by forcing a tool call, which can't be combined with thinking. */
export function thinkingOf(modelId: string, request: ModelRequest, forcesTool: boolean): Thinking {
  const { reasoningEffort: asked, maxOutputTokens, prompt } = request;
  const version = claudeVersion(modelId);
  const alwaysThinks = /fable|mythos/.test(modelId);
  const levels = version > 4.6 ? ([...USUAL_EFFORTS, 'xhigh', 'max'] as const) : ([...USUAL_EFFORTS, 'max'] as const);
  const effort = asked && nearestEffort(asked, levels);
  if (version >= (alwaysThinks ? 5.1 : 5.5)) return { type: 'adaptive', effort, dropsStaleBlocks: true };
  if (!asked || version < 3.7) return {};
  if (version >= 4.6) {
    if (asked === 'none' && !alwaysThinks) return { type: 'disabled' };
    return forcesTool ? { effort } : { type: 'adaptive', effort };
  }
  const budgetTokens = thinkingBudget(asked, maxOutputTokens);
  if (budgetTokens < MIN_THINKING_TOKENS || forcesTool || beganWithoutThinking(prompt)) return {};
  return { type: 'enabled', budgetTokens };
}

/** A budget for thinking is refused in the middle of a series of tool calls that did not begin with thinking. */
function beganWithoutThinking(prompt: LanguageModelV3Prompt): boolean {
  const replies = prompt.filter((message) => message.role === 'assistant');
  const lastAnswer = replies.findLastIndex(({ content }) => content.every(({ type }) => type !== 'tool-call'));
  const firstStep = replies[lastAnswer + 1];
  return firstStep !== undefined && firstStep.content[0]?.type !== 'reasoning';
}

/**
 * Claude caches a prompt only up to a marker. The first marker follows the tools and the system instruction, and the
 * last ends the prompt. Another is where the previous request ended, since Claude looks back only 20 blocks for its cache.
 */
export function withCacheMarkers(request: ModelRequest, marker: SharedV3ProviderOptions): LanguageModelV3Prompt {
  const { prompt, cachesPrompt } = request;
  const marked = [prompt.findLastIndex(({ role }) => role === 'system')];
  if (cachesPrompt) marked.push(prompt.length - 1, prompt.findLastIndex(({ role }) => role === 'assistant') - 1);
  return prompt.map((message, at) => (marked.includes(at) ? { ...message, providerOptions: marker } : message));
}

export async function forAnthropic(modelId: string, request: ModelRequest): Promise<Adjustments> {
  const { reasoningEffort, responseFormat } = request;
  const prompt = withCacheMarkers(request, { anthropic: { cacheControl: { type: 'ephemeral' } } });
  if (!modelId.includes('claude')) {
    // Other makers serve their own models in Anthropic's format.
    const effort = reasoningEffort && nearestEffort(reasoningEffort, [...USUAL_EFFORTS, 'max']);
    return { prompt, providerOptions: { anthropic: { effort } } };
  }
  const { getModelCapabilities, supportsNativeStructuredOutputSchema } = await import('@ai-sdk/anthropic/internal');
  const model = getModelCapabilities(modelId);
  const limit = Math.min(request.maxOutputTokens ?? Infinity, model.maxOutputTokens);
  const schema = responseFormat?.type === 'json' ? responseFormat.schema : undefined;
  const forcesTool = !!schema && !(model.supportsStructuredOutput && supportsNativeStructuredOutputSchema(schema));
  const thinking = thinkingOf(modelId, { ...request, maxOutputTokens: limit }, forcesTool);
  const { type, budgetTokens, effort } = thinking;
  const blockBinding = thinking.dropsStaleBlocks ? { prefixMismatchBehavior: 'drop_block' } : undefined;
  return {
    prompt,
    // The library adds the budget to the limit.
    maxOutputTokens: limit - (budgetTokens ?? 0),
    providerOptions: { anthropic: { effort, thinking: type && { type, budgetTokens, blockBinding } } },
  };
}
