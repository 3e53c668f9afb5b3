import { LIMITS, placeOf, type Message } from '@wakeline/domain';
import type { Client } from '@wakeline/sdk';
import { MESSAGE_TOKENS, tokensOf } from './prompt.js';

export interface Wanted {
  turn: number;
  messageCount: number;
  contextTokens: number;
  /** Messages that live events have brought, which save waiting for the view. */
  recent: readonly Message[];
}

/** The end of one conversation, with no gap, and no more of it than a prompt can use. */
export class History {
  messages: Message[] = [];

  constructor(
    private readonly client: Client,
    private readonly id: string,
  ) {}

  /** Takes those that come next, and passes over the rest. */
  add(messages: readonly Message[]): void {
    for (const message of messages) if (message.index === this.next) this.messages.push(message);
  }

  async load({ turn, messageCount, contextTokens, recent }: Wanted, signal: AbortSignal): Promise<Message[]> {
    const read = async (from: number, newestFirst: boolean): Promise<Message[]> => {
      const limit = Math.min(Math.ceil(contextTokens / MESSAGE_TOKENS), LIMITS.pageItems);
      const options = { signal, retryMs: Infinity };
      const { items } = await this.client.conversations.messages(this.id, { from, newestFirst, limit }, options);
      if (items[0]?.index !== from) throw new Error(`message ${from} is not in the view`);
      return items;
    };
    this.add(recent);
    while (this.messages.length > 0 && this.next < messageCount) this.add(await read(this.next, false));

    const first = (): number => this.messages[0]?.index ?? messageCount;
    while (first() > 0 && this.enoughFrom(turn, contextTokens) < 0) {
      const earlier = await read(first() - 1, true);
      // A live event may have brought the conversation's first message meanwhile.
      if (first() > 0) this.messages.unshift(...earlier.reverse());
      else this.add(earlier.reverse());
    }
    return (this.messages = this.messages.slice(Math.max(0, this.enoughFrom(turn, contextTokens))));
  }

  private get next(): number {
    return (this.messages.at(-1)?.index ?? -1) + 1;
  }

  /** Where, counting back from the turn, the messages come to more than the context; or -1. */
  private enoughFrom(turn: number, contextTokens: number): number {
    let tokens = 0;
    return this.messages.findLastIndex(
      (message) =>
        placeOf(message) <= turn &&
        message.role !== 'error' &&
        (tokens += tokensOf(message)) > contextTokens &&
        message.index <= turn,
    );
  }
}
