import type { LanguageModelV3CallOptions } from '@ai-sdk/provider';
import type { Provider } from '@wakeline/domain';
import type { ModelIdentity } from '../selection/chosen-model.js';
import { adaptForAnthropic } from './anthropic.js';
import { adaptForBedrock } from './bedrock.js';
import { adaptForGemini } from './gemini.js';
import type { CallOverrides, ModelRequest } from './model-request.js';
import { adaptForOpenAiCompatible } from './openai-compatible.js';
import { adaptForOpenAi } from './openai.js';

type RequestAdapter = (modelId: string, request: ModelRequest) => CallOverrides | Promise<CallOverrides>;

const ADAPTERS: Partial<Record<Provider, RequestAdapter>> = {
  anthropic: adaptForAnthropic,
  bedrock: adaptForBedrock,
  gemini: adaptForGemini,
  openai: adaptForOpenAi,
  'openai-compatible': adaptForOpenAiCompatible,
};

/** Translates a request into the options for the provider's AI SDK library, in a form that the given model accepts. */
export async function callOptionsOf(
  { provider, modelId }: ModelIdentity,
  request: ModelRequest,
): Promise<LanguageModelV3CallOptions> {
  const { prompt, tools, temperature, maxOutputTokens, responseFormat } = request;
  const overrides = await ADAPTERS[provider]?.(modelId, request);
  return { prompt, tools, temperature, maxOutputTokens, responseFormat, ...overrides };
}
