import { nearestEffort, thinkingBudget, USUAL_EFFORTS } from './effort.js';
import type { Adjustments, ModelRequest } from './request.js';

/** The least that every Gemini 2.5 accepts, other than 0. */
const MIN_THINKING_TOKENS = 512;

/** Gemini 2.5 takes a budget of tokens, and later models take a level. Earlier ones don't think. */
export function forGemini(modelId: string, { reasoningEffort: effort, maxOutputTokens }: ModelRequest): Adjustments {
  if (!effort || !modelId.includes('gemini-') || /gemini-(1|2\.0)/.test(modelId)) return {};
  if (!modelId.includes('gemini-2.5')) {
    const thinkingLevel = nearestEffort(effort, modelId.includes('gemini-3-pro') ? ['low', 'high'] : USUAL_EFFORTS);
    return { providerOptions: { google: { thinkingConfig: { thinkingLevel } } } };
  }
  const turnsOff = effort === 'none' && !modelId.includes('-pro');
  const tokens = turnsOff ? 0 : Math.max(MIN_THINKING_TOKENS, thinkingBudget(effort, maxOutputTokens));
  return { providerOptions: { google: { thinkingConfig: { thinkingBudget: tokens } } } };
}
