import { claudeVersionOf, thinkingOptionsOf, withCacheMarkers } from './claude.js';
import type { CallOverrides, ModelRequest } from './model-request.js';
import { nearestEffortOf, STANDARD_EFFORTS } from './reasoning-effort.js';

/**
 * With no limit, Bedrock stops Claude at 4,096 tokens. Bedrock also reserves a request's whole limit from the account's
 * quota of tokens a minute, so requests with the model's own maximum would soon be throttled.
 */
const DEFAULT_CLAUDE_OUTPUT_TOKENS = 32_000;
const FIRST_CLAUDE_VERSION_WITH_CACHE = 3.7;

/** Adapts a request to Amazon Bedrock, where each vendor's models take the reasoning effort in their own way. */
export function adaptForBedrock(modelId: string, request: ModelRequest): CallOverrides | Promise<CallOverrides> {
  if (modelId.includes('claude')) return adaptForClaude(modelId, request);
  const { reasoningEffort: effort, temperature, maxOutputTokens } = request;

  if (effort && modelId.includes('openai.')) {
    const reasoningConfig = { maxReasoningEffort: nearestEffortOf(effort, STANDARD_EFFORTS) };
    return { providerOptions: { bedrock: { reasoningConfig } } };
  }

  if (effort && effort !== 'none' && modelId.includes('amazon.nova-2')) {
    // Nova refuses its highest effort together with a temperature or a limit.
    const hasTemperatureOrLimit = temperature !== undefined || maxOutputTokens !== undefined;
    const maxReasoningEffort = nearestEffortOf(effort, hasTemperatureOrLimit ? ['low', 'medium'] : STANDARD_EFFORTS);
    return { providerOptions: { bedrock: { reasoningConfig: { type: 'enabled', maxReasoningEffort } } } };
  }

  return {};
}

async function adaptForClaude(modelId: string, request: ModelRequest): Promise<CallOverrides> {
  const { getModelCapabilities } = await import('@ai-sdk/anthropic/internal');
  const capabilities = getModelCapabilities(modelId);
  const requestedLimit = request.maxOutputTokens ?? DEFAULT_CLAUDE_OUTPUT_TOKENS;
  const maxOutputTokens = Math.min(requestedLimit, capabilities.maxOutputTokens);

  const hasForcedToolCall = request.responseFormat?.type === 'json';
  const thinking = thinkingOptionsOf(modelId, { ...request, maxOutputTokens }, hasForcedToolCall);
  const { type, budgetTokens, effort, shouldDropStaleBlocks } = thinking;

  // Bedrock's library has no option for dropping stale thinking blocks, so all of Claude's own fields are given raw.
  const blockBinding = shouldDropStaleBlocks ? { block_binding: { prefix_mismatch_behavior: 'drop_block' } } : {};
  const additionalModelRequestFields = {
    ...(type && { thinking: { type, budget_tokens: budgetTokens, ...blockBinding } }),
    ...(effort && { output_config: { effort } }),
    ...(shouldDropStaleBlocks && { anthropic_beta: ['thinking-binding-controls-2026-08-01'] }),
  };

  const isThinking = type !== undefined && type !== 'disabled';
  const acceptsTemperature = !capabilities.rejectsSamplingParameters && !isThinking;
  const hasCache = claudeVersionOf(modelId) >= FIRST_CLAUDE_VERSION_WITH_CACHE;
  return {
    prompt: hasCache ? withCacheMarkers(request, { bedrock: { cachePoint: { type: 'default' } } }) : request.prompt,
    maxOutputTokens,
    temperature: acceptsTemperature ? request.temperature : undefined,
    providerOptions: { bedrock: { additionalModelRequestFields } },
  };
}
