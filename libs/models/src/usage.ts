import type { Attributes } from '@opentelemetry/api';
import type { Chosen } from './chosen.js';
import type { Diagnosis } from './diagnosis.js';

/** A model that is sent no limit keeps to its own limit, which is below this many tokens. */
const MAX_REPLY_TOKENS = 131_072;
/** A number below this in a refusal is more likely the size of the prompt than the model's limit. */
const MIN_MODEL_LIMIT = 4096;
const MIN_LOWERED_LIMIT = 1024;
const ABOUT_THE_LIMIT =
  /max[_ ]?(output|completion|new)?[_ ]?tokens|maximum tokens|(output|completion) tokens|in the completion|tokens per minute/i;

const GEN_AI_NAMES: Record<string, string> = { gemini: 'gcp.gemini', bedrock: 'aws.bedrock' };

/** The limit for a reply. Hidden reasoning can't be counted as it streams, so only this keeps it within a budget. */
export function outputLimit(tokensLeft: number, asked: number | undefined): number | undefined {
  return tokensLeft < (asked ?? MAX_REPLY_TOKENS) ? tokensLeft : asked;
}

/**
 * The limit to try next, if the provider has refused this one as more than the model can write. It is the model's own
 * limit if the refusal names that, and otherwise half.
 */
export function lowerLimit(limit: number | undefined, { trouble, said }: Diagnosis): number | undefined {
  if (!limit || (trouble !== 'refused' && trouble !== 'too-long')) return undefined;
  if (!ABOUT_THE_LIMIT.test(said) || /unsupported parameter/i.test(said)) return undefined;
  const numbers = (said.match(/(?<![\w-])\d{4,7}(?![\w-])/g) ?? []).map(Number);
  const named = numbers.filter((tokens) => tokens >= MIN_MODEL_LIMIT && tokens < limit);
  const lower = named.length > 0 ? Math.min(...named) : Math.floor(limit / 2);
  return lower >= MIN_LOWERED_LIMIT ? lower : undefined;
}

/** A provider's count, unless it is one that no call can have. */
export function asCount(tokens: number | undefined): number | undefined {
  return tokens !== undefined && tokens >= 0 && tokens <= 1e9 ? Math.round(tokens) : undefined;
}

export function genAiAttributes(
  operation: string,
  { provider, modelId }: Pick<Chosen, 'provider' | 'modelId'>,
): Attributes {
  return {
    'gen_ai.operation.name': operation,
    'gen_ai.provider.name': GEN_AI_NAMES[provider] ?? provider,
    'gen_ai.request.model': modelId,
  };
}
