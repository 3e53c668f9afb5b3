// The refusals of a model provider that a caller can act on, by sending a different prompt.
import { AgentError } from '@wakeline/worker';

/** The provider refused something in the prompt, and would do so again. */
export class PromptRefusedError extends AgentError {
  constructor(message: string, options?: ErrorOptions) {
    super('MESSAGE_PROCESSING_FAILED', message, options);
  }
}

/** The provider reported that the prompt is too long for the model. */
export class ContextTooLongError extends PromptRefusedError {}

/**
 * The provider can't verify the earlier reasoning that was sent back to it, as after a change to another account's key.
 */
export class ReasoningRefusedError extends AgentError {
  constructor(message: string, options?: ErrorOptions) {
    super('MESSAGE_PROCESSING_FAILED', message, options);
  }
}
