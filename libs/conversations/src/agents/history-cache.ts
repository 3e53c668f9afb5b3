import { LIMITS, readingOrderOf, type Message } from '@wakeline/domain';
import type { Client } from '@wakeline/sdk';
import { MESSAGE_OVERHEAD_TOKENS, tokensOfMessage } from '../prompts/message-tokens.js';

export interface HistoryRequest {
  /** The turn that is being answered, which is the index of its user's message. */
  turn: number;
  /** How many messages the conversation has. */
  messageCount: number;
  contextTokens: number;
  /** Messages that live events have brought, which save waiting for the view. */
  recentMessages: readonly Message[];
}

/**
 * The latest messages of one conversation, kept in a worker's memory so that a turn need not query for them again. The
 * messages have consecutive indexes, and go back only as far as a prompt can use.
 */
export class HistoryCache {
  private messages: Message[] = [];

  constructor(
    private readonly client: Client,
    private readonly conversationId: string,
  ) {}

  /** Appends the messages that directly follow the cached ones. Duplicates, and messages after a gap, are ignored. */
  append(messages: readonly Message[]): void {
    for (const message of messages) {
      if (message.index === this.nextIndex) this.messages.push(message);
    }
  }

  /** Empties the cache, and returns how many messages it had. */
  clear(): number {
    return this.messages.splice(0).length;
  }

  /** Returns enough of the latest messages to fill a turn's prompt. Only messages that are not cached are queried. */
  async load(request: HistoryRequest, signal: AbortSignal): Promise<Message[]> {
    const { turn, messageCount, contextTokens, recentMessages } = request;
    // Even an empty message costs tokens, which limits how many messages can fit in the context.
    const limit = Math.min(Math.ceil(contextTokens / MESSAGE_OVERHEAD_TOKENS), LIMITS.pageItems);

    // Read forward, from the last cached message to the end of the conversation.
    this.append(recentMessages);
    while (this.messages.length > 0 && this.nextIndex < messageCount) {
      const laterMessages = await this.readPage({ from: this.nextIndex, newestFirst: false, limit }, signal);
      this.append(laterMessages);
    }

    // Read backward, until there are enough messages or the conversation's start is reached.
    const firstIndex = (): number => this.messages[0]?.index ?? messageCount;
    while (firstIndex() > 0 && this.findFirstNeeded(turn, contextTokens) === undefined) {
      const earlierMessages = await this.readPage({ from: firstIndex() - 1, newestFirst: true, limit }, signal);
      earlierMessages.reverse();
      // During the query, a live event may have put the conversation's first message into an empty cache.
      if (firstIndex() > 0) this.messages.unshift(...earlierMessages);
      else this.append(earlierMessages);
    }

    this.messages = this.messages.slice(this.findFirstNeeded(turn, contextTokens) ?? 0);
    return this.messages;
  }

  private get nextIndex(): number {
    return (this.messages.at(-1)?.index ?? -1) + 1;
  }

  private async readPage(
    page: { from: number; newestFirst: boolean; limit: number },
    signal: AbortSignal,
  ): Promise<Message[]> {
    const { items } = await this.client.conversations.messages(this.conversationId, page, {
      signal,
      retryMs: Infinity,
    });
    if (items[0]?.index !== page.from) throw new Error(`message ${page.from} is not in the view`);
    return items;
  }

  /**
   * Counts tokens from the newest message backward, and returns the offset in the cache at which they overflow the
   * context. Returns `undefined` if all cached messages fit. The offset is never after the turn's own message, which a
   * prompt needs.
   */
  private findFirstNeeded(turn: number, contextTokens: number): number | undefined {
    let tokens = 0;
    for (let offset = this.messages.length - 1; offset >= 0; offset--) {
      const message = this.messages[offset] as Message;
      // A prompt has neither errors nor the messages of later turns. `readingOrderOf` gives a message's turn.
      if (readingOrderOf(message) > turn || message.role === 'error') continue;

      tokens += tokensOfMessage(message);
      if (tokens > contextTokens && message.index <= turn) return offset;
    }
    return undefined;
  }
}
