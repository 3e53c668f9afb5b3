import { sse } from '../providers/wire.js';
import type { Format, Outcome } from './format.js';

interface Config {
  maxOutputTokens?: number;
  max_output_tokens?: number;
}

const MAX_OUTPUT_TOKENS = 65_536;

/** Unlike other providers, Google leaves reasoning out of its count of the reply. */
function endingOf(outcome: Outcome, parts: object[]): object {
  const { id, model, call, isCut, inputTokens, cachedTokens, outputTokens, reasoningTokens } = outcome;
  const content = {
    role: 'model',
    parts: call ? [...parts, { functionCall: { name: call.name, args: call.input } }] : parts,
  };
  const usageMetadata = {
    promptTokenCount: inputTokens,
    cachedContentTokenCount: cachedTokens || undefined,
    candidatesTokenCount: outputTokens - reasoningTokens,
    thoughtsTokenCount: reasoningTokens || undefined,
    totalTokenCount: inputTokens + outputTokens,
  };
  const candidates = [{ index: 0, content, finishReason: isCut ? 'MAX_TOKENS' : 'STOP' }];
  return { candidates, usageMetadata, modelVersion: model, responseId: id };
}

export const generateContent: Format<{ generationConfig?: Config; generation_config?: Config }> = {
  route: /^\/gemini\/v1(?:beta)?\/models\/([^/]+):(?:generateContent|streamGenerateContent\?alt=sse)$/,
  limitOf(body) {
    const config = body.generationConfig ?? body.generation_config;
    return config?.maxOutputTokens ?? config?.max_output_tokens;
  },
  faultOf(body) {
    const isInRange = (this.limitOf(body) ?? 1) >= 1 && (this.limitOf(body) ?? 1) <= MAX_OUTPUT_TOKENS;
    return isInRange ? undefined : 'The supported range of maxOutputTokens is from 1 (inclusive) to 65537 (exclusive)';
  },
  whole: (outcome) => endingOf(outcome, [{ text: outcome.words.join('') }]),
  stream: (outcome) => ({
    opening: [],
    words: outcome.words.map((text) =>
      sse({
        candidates: [{ index: 0, content: { role: 'model', parts: [{ text }] } }],
        usageMetadata: { promptTokenCount: outcome.inputTokens, totalTokenCount: outcome.inputTokens },
      }),
    ),
    closing: [sse(endingOf(outcome, [{ text: '' }]))],
  }),
};
