// The errors that this library throws to itself while it reads a model's reply. Callers never see them, because
// `toAgentError` turns each into a message for the user.
import type { LanguageModelV3Usage } from '@ai-sdk/provider';

/** The provider's stream ended with no finish marker. */
export class UnfinishedStreamError extends Error {}

/** The provider accepted the prompt, but the model's reply went wrong. Another try may succeed. */
export class BadReplyError extends Error {
  constructor(
    message: string,
    /** The provider's count, if the reply got as far as that. */
    readonly usage?: LanguageModelV3Usage,
  ) {
    super(message);
  }
}

/** The provider sent no bytes for too long. */
export class SilenceTimeoutError extends Error {}
