import type { LanguageModelV3 } from '@ai-sdk/provider';
import type { Provider } from '@wakeline/domain';

export interface Chosen {
  provider: Provider;
  modelId: string;
  model: LanguageModelV3;
  /** Changes with the provider, model, region or that provider's key. It means nothing to another process. */
  fingerprint: string;
  /** Removes every known key, also one that was just replaced. */
  redact(text: string): string;
}
