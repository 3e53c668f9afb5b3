import { estimateTokens, type Message } from '@wakeline/domain';
import { tokensOfMessage } from './message-tokens.js';

const OMITTED_TEXT = '[Left out, to fit the context]';
const UNFINISHED_TEXT = 'The turn ended before this call had a result. Unless it lacked approval, it may have run';

/** The results of a conversation's tool calls, as one prompt will show them. The stored messages are not changed. */
export class ToolResults {
  private readonly resultsByCallId: Map<string | undefined, Message>;

  /** Each call and result in `history` must already have its id from `pairToolCalls`. */
  constructor(history: readonly Message[]) {
    const results = history.filter(({ role }) => role === 'tool');
    this.resultsByCallId = new Map(results.map((result) => [result.call, result]));
  }

  /** The results of a message's calls, in the order of the calls. */
  resultsOf({ calls = [] }: Message): Message[] {
    return calls.flatMap(({ call }) => this.resultsByCallId.get(call) ?? []);
  }

  /** The estimated tokens of a message together with the results of its calls. */
  tokensWithResultsOf(message: Message): number {
    return [message, ...this.resultsOf(message)].reduce((sum, part) => sum + tokensOfMessage(part), 0);
  }

  /**
   * Adds a failed result for a call that was interrupted, so that the model knows that the call may have run. Calls run
   * in order, so only a message's first call with no result can have begun.
   */
  addResultsForUnfinishedCalls(messages: readonly Message[]): void {
    for (const message of messages) {
      const { call, tool } = message.calls?.find(({ call }) => !this.resultsByCallId.has(call)) ?? {};
      if (!call) continue;

      const result = { role: 'tool', call, tool, text: UNFINISHED_TEXT, failed: true } as const;
      this.resultsByCallId.set(call, { ...message, calls: undefined, ...result });
    }
  }

  /**
   * Replaces the results of these messages' calls with a short note, oldest first, until `excessTokens` are saved or no
   * result is left. Returns the number of tokens saved.
   */
  omitOldest(messages: readonly Message[], excessTokens: number): number {
    let savedTokens = 0;
    for (const result of messages.flatMap((message) => this.resultsOf(message))) {
      if (savedTokens >= excessTokens) break;
      if (result.text.length <= OMITTED_TEXT.length) continue;

      this.resultsByCallId.set(result.call, { ...result, text: OMITTED_TEXT });
      savedTokens += estimateTokens(result.text) - estimateTokens(OMITTED_TEXT);
    }
    return savedTokens;
  }
}
