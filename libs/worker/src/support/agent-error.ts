import { messageOf, type FailureReason } from '@wakeline/domain';

/** Why an agent could not do its work. The message is for the conversation's user, and the cause for the log. */
export class AgentError extends Error {
  override readonly name = 'AgentError';

  constructor(
    readonly reason: FailureReason,
    message: string,
    options?: ErrorOptions,
  ) {
    super(message, options);
  }

  /** For a `catch`: an error that has a reason keeps it. */
  static from(cause: unknown, reason: FailureReason, what: string): AgentError {
    return cause instanceof AgentError ? cause : new AgentError(reason, `${what}: ${messageOf(cause)}`, { cause });
  }
}
