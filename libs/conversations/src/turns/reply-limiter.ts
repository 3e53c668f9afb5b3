import { CONVERSATION_LIMITS, sliceText, estimateTokens } from '@wakeline/domain';
import { AgentError } from '@wakeline/worker';
import type { DraftWriter } from './draft-writer.js';

/** The estimate of tokens errs on the high side, so a reply is stopped only at this multiple of the budget. */
const BUDGET_TOLERANCE = 2;

/**
 * Receives a model's reply as it streams, and adds the text to the turn's draft. A model may ignore its limit of
 * tokens, so the callbacks throw, which stops the reply, once it is too long or far over the budget.
 */
export class ReplyLimiter {
  private streamedTokens = 0;
  private reasoningTokens = 0;

  constructor(
    private readonly draft: DraftWriter,
    private readonly budgetTokens: number,
  ) {}

  get hasReceivedOutput(): boolean {
    return this.streamedTokens > 0;
  }

  readonly onText = (delta: string): void => {
    const maxChars = CONVERSATION_LIMITS.replyChars;
    const charsLeft = maxChars - this.draft.text.length;
    this.draft.append(sliceText(delta, 0, charsLeft));
    this.spend(estimateTokens(delta));
    if (delta.length > charsLeft) {
      throw new AgentError('MESSAGE_PROCESSING_FAILED', `The reply was stopped at ${maxChars} characters`);
    }
  };

  readonly onReasoning = (delta: string): void => {
    const tokens = estimateTokens(delta);
    this.reasoningTokens += tokens;
    this.spend(tokens);
  };

  /** Estimates the tokens of the text and the reasoning so far, for when the provider gives no count. */
  estimateOutputTokens(): number {
    return estimateTokens(this.draft.text) + this.reasoningTokens;
  }

  private spend(tokens: number): void {
    this.streamedTokens += tokens;
    if (this.streamedTokens > BUDGET_TOLERANCE * this.budgetTokens) {
      throw new AgentError('MESSAGE_PROCESSING_FAILED', 'The reply was stopped, since it used up the token budget');
    }
  }
}
