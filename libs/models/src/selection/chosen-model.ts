import type { LanguageModelV3 } from '@ai-sdk/provider';
import type { Provider } from '@wakeline/domain';

/** A language model that is ready to be called with this worker's keys. `ModelSelector.choose` returns it. */
export interface ChosenModel extends ModelIdentity {
  model: LanguageModelV3;
  /** The address that the worker's environment gives for the provider, if any. Some hosts have prices of their own. */
  url?: string | undefined;
  /**
   * A hash that changes with the provider, the model, the region or that provider's key, so that a worker can tell when
   * to replace its agents. It is salted, and means nothing to another process.
   */
  fingerprint: string;
  /** Removes every known key from a text, including a key that was just replaced. */
  redact(text: string): string;
}

export interface ModelIdentity {
  provider: Provider;
  modelId: string;
}
