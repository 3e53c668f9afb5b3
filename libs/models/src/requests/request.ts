import type { LanguageModelV3CallOptions } from '@ai-sdk/provider';
import type { ReasoningEffort } from '@wakeline/domain';

/** What is asked of a model, in terms that no provider owns. */
export interface ModelRequest extends Pick<LanguageModelV3CallOptions, 'prompt' | 'responseFormat'> {
  tools?: LanguageModelV3CallOptions['tools'];
  temperature?: number | undefined;
  /** For the answer and the reasoning together. */
  maxOutputTokens?: number | undefined;
  reasoningEffort?: ReasoningEffort | undefined;
  /** Whether later requests will begin with this prompt, so that it is worth paying to cache it. */
  cachesPrompt?: boolean | undefined;
}

/** Where a provider's library must be told something other than the request says. */
export type Adjustments = Partial<LanguageModelV3CallOptions>;
