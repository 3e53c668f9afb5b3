import { messageOf, type FailureReason } from '@wakeline/domain';

/**
 * Why a conversation's agent could not do its work. The `message` is shown to the conversation's user, while the
 * `cause` goes only to the worker's service log.
 */
export class AgentError extends Error {
  override readonly name = 'AgentError';

  constructor(
    readonly reason: FailureReason,
    message: string,
    options?: ErrorOptions,
  ) {
    super(message, options);
  }

  /**
   * Wraps a caught error, with `summary` before its message. An `AgentError` is returned as it is, with its own reason.
   */
  static from(cause: unknown, reason: FailureReason, summary: string): AgentError {
    if (cause instanceof AgentError) return cause;
    return new AgentError(reason, `${summary}: ${messageOf(cause)}`, { cause });
  }
}
