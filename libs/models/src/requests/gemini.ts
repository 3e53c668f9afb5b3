import type { CallOverrides, ModelRequest } from './model-request.js';
import { nearestEffortOf, STANDARD_EFFORTS, thinkingBudgetOf } from './reasoning-effort.js';

/** The smallest budget that every Gemini 2.5 model accepts, other than 0. */
const MIN_THINKING_TOKENS = 512;
const MODEL_WITHOUT_THINKING = /gemini-(1|2\.0)/;

/**
 * Adapts a request's reasoning effort to Google's Gemini API. Gemini 2.5 takes a budget of tokens, and later models
 * take a level. Earlier models don't think.
 */
export function adaptForGemini(modelId: string, request: ModelRequest): CallOverrides {
  const { reasoningEffort: effort, maxOutputTokens } = request;
  if (!effort || !modelId.includes('gemini-') || MODEL_WITHOUT_THINKING.test(modelId)) return {};

  if (modelId.includes('gemini-2.5')) {
    // The Pro model can't turn its thinking off.
    const isThinkingOff = effort === 'none' && !modelId.includes('-pro');
    const thinkingBudget = isThinkingOff ? 0 : Math.max(MIN_THINKING_TOKENS, thinkingBudgetOf(effort, maxOutputTokens));
    return { providerOptions: { google: { thinkingConfig: { thinkingBudget } } } };
  }

  const thinkingLevel = nearestEffortOf(effort, modelId.includes('gemini-3-pro') ? ['low', 'high'] : STANDARD_EFFORTS);
  return { providerOptions: { google: { thinkingConfig: { thinkingLevel } } } };
}
