import { thinkingOptionsOf, withCacheMarkers } from './claude.js';
import type { CallOverrides, ModelRequest } from './model-request.js';
import { nearestEffortOf, STANDARD_EFFORTS } from './reasoning-effort.js';

/** Adapts a request to Anthropic's API: marks the prompt for caching, and sets the thinking and the limit of tokens. */
export async function adaptForAnthropic(modelId: string, request: ModelRequest): Promise<CallOverrides> {
  const { reasoningEffort, responseFormat } = request;
  const prompt = withCacheMarkers(request, { anthropic: { cacheControl: { type: 'ephemeral' } } });

  // Other vendors serve their own models in Anthropic's format.
  if (!modelId.includes('claude')) {
    const effort = reasoningEffort && nearestEffortOf(reasoningEffort, [...STANDARD_EFFORTS, 'max']);
    return { prompt, providerOptions: { anthropic: { effort } } };
  }

  const { getModelCapabilities, supportsNativeStructuredOutputSchema } = await import('@ai-sdk/anthropic/internal');
  const capabilities = getModelCapabilities(modelId);
  const maxOutputTokens = Math.min(request.maxOutputTokens ?? Infinity, capabilities.maxOutputTokens);

  // Where the model can't keep to a schema by itself, the library gets JSON by forcing a tool call.
  const schema = responseFormat?.type === 'json' ? responseFormat.schema : undefined;
  const hasForcedToolCall =
    !!schema && !(capabilities.supportsStructuredOutput && supportsNativeStructuredOutputSchema(schema));

  const thinking = thinkingOptionsOf(modelId, { ...request, maxOutputTokens }, hasForcedToolCall);
  const { type, budgetTokens, effort } = thinking;
  const blockBinding = thinking.shouldDropStaleBlocks ? { prefixMismatchBehavior: 'drop_block' } : undefined;
  return {
    prompt,
    // The library adds the budget to the limit, but the request's limit already includes the thinking.
    maxOutputTokens: maxOutputTokens - (budgetTokens ?? 0),
    providerOptions: { anthropic: { effort, thinking: type && { type, budgetTokens, blockBinding } } },
  };
}
