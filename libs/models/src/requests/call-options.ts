import type { LanguageModelV3CallOptions } from '@ai-sdk/provider';
import type { Provider } from '@wakeline/domain';
import type { Chosen } from '../chosen.js';
import { forBedrock } from './bedrock.js';
import { forAnthropic } from './claude.js';
import { forGemini } from './gemini.js';
import { forOpenAiCompatible } from './openai-compatible.js';
import { forOpenAi } from './openai.js';
import type { Adjustments, ModelRequest } from './request.js';

type Adjuster = (modelId: string, request: ModelRequest) => Adjustments | Promise<Adjustments>;

const ADJUSTERS: Partial<Record<Provider, Adjuster>> = {
  anthropic: forAnthropic,
  bedrock: forBedrock,
  gemini: forGemini,
  openai: forOpenAi,
  'openai-compatible': forOpenAiCompatible,
};

/** A request as the chosen provider's library takes it, in a form that the chosen model accepts. */
export async function callOptionsFor(
  { provider, modelId }: Pick<Chosen, 'provider' | 'modelId'>,
  request: ModelRequest,
): Promise<LanguageModelV3CallOptions> {
  const { prompt, tools, temperature, maxOutputTokens, responseFormat } = request;
  const adjustments = await ADJUSTERS[provider]?.(modelId, request);
  return { prompt, tools, temperature, maxOutputTokens, responseFormat, ...adjustments };
}
