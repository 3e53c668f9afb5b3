import type { LanguageModelV3CallOptions } from '@ai-sdk/provider';
import type { ReasoningEffort } from '@wakeline/domain';

/** A request to a model, in the same form for every provider. `callOptionsOf` adapts it to one provider and model. */
export interface ModelRequest extends Pick<LanguageModelV3CallOptions, 'prompt' | 'responseFormat'> {
  tools?: LanguageModelV3CallOptions['tools'];
  temperature?: number | undefined;
  /** The limit for the answer and the reasoning together. */
  maxOutputTokens?: number | undefined;
  reasoningEffort?: ReasoningEffort | undefined;
  /** Set this if later requests will begin with this prompt, so that it is worth paying to cache the prompt. */
  shouldCachePrompt?: boolean | undefined;
}

/** The options of an AI SDK call that must differ from the request, or be added to it, for one provider and model. */
export type CallOverrides = Partial<LanguageModelV3CallOptions>;
