import { claudeVersion, thinkingOf, withCacheMarkers } from './claude.js';
import { nearestEffort, USUAL_EFFORTS } from './effort.js';
import type { Adjustments, ModelRequest } from './request.js';

/**
 * With no limit, Bedrock stops Claude at 4,096 tokens. It reserves a request's whole limit from the account's quota of
 * tokens a minute, so the model's own maximum would soon be throttled.
 */
const DEFAULT_CLAUDE_TOKENS = 32_000;

export function forBedrock(modelId: string, request: ModelRequest): Adjustments | Promise<Adjustments> {
  if (modelId.includes('claude')) return forClaude(modelId, request);
  const { reasoningEffort: effort, temperature, maxOutputTokens } = request;
  if (effort && modelId.includes('openai.')) {
    const reasoningConfig = { maxReasoningEffort: nearestEffort(effort, USUAL_EFFORTS) };
    return { providerOptions: { bedrock: { reasoningConfig } } };
  }
  if (effort && effort !== 'none' && modelId.includes('amazon.nova-2')) {
    // Nova refuses its highest effort together with a temperature or a limit.
    const isTuned = temperature !== undefined || maxOutputTokens !== undefined;
    const maxReasoningEffort = nearestEffort(effort, isTuned ? ['low', 'medium'] : USUAL_EFFORTS);
    return { providerOptions: { bedrock: { reasoningConfig: { type: 'enabled', maxReasoningEffort } } } };
  }
  return {};
}

/** The library has no option for block binding, so all of Claude's own fields are given as Claude takes them. */
async function forClaude(modelId: string, request: ModelRequest): Promise<Adjustments> {
  const { getModelCapabilities } = await import('@ai-sdk/anthropic/internal');
  const model = getModelCapabilities(modelId);
  const maxOutputTokens = Math.min(request.maxOutputTokens ?? DEFAULT_CLAUDE_TOKENS, model.maxOutputTokens);
  const forcesTool = request.responseFormat?.type === 'json';
  const thinking = thinkingOf(modelId, { ...request, maxOutputTokens }, forcesTool);
  const { type, budgetTokens, effort, dropsStaleBlocks } = thinking;
  const binding = dropsStaleBlocks ? { block_binding: { prefix_mismatch_behavior: 'drop_block' } } : {};
  const additionalModelRequestFields = {
    ...(type && { thinking: { type, budget_tokens: budgetTokens, ...binding } }),
    ...(effort && { output_config: { effort } }),
    ...(dropsStaleBlocks && { anthropic_beta: ['thinking-binding-controls-2026-08-01'] }),
  };
  const takesTemperature = !model.rejectsSamplingParameters && (type ?? 'disabled') === 'disabled';
  const caches = claudeVersion(modelId) >= 3.7;
  return {
    prompt: caches ? withCacheMarkers(request, { bedrock: { cachePoint: { type: 'default' } } }) : request.prompt,
    maxOutputTokens,
    temperature: takesTemperature ? request.temperature : undefined,
    providerOptions: { bedrock: { additionalModelRequestFields } },
  };
}
