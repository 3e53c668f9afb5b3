import type { Attributes } from '@opentelemetry/api';
import type { Chosen } from './models.js';

/** Below this, what is left of a budget is a limit that any model accepts. */
const SMALL_BUDGET = 4096;

const GEN_AI_NAMES: Record<string, string> = { gemini: 'gcp.gemini', bedrock: 'aws.bedrock' };

export function outputLimit(tokensLeft: number, asked: number | undefined): number | undefined {
  return tokensLeft < (asked ?? SMALL_BUDGET) ? tokensLeft : asked;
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
