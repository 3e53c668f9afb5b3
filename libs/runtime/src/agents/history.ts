import type { Message } from '@wakeline/domain';
import type { Client } from '@wakeline/sdk';
import { placeOf, tokensOf } from './prompt.js';

const PAGE = 500;

export interface Wanted {
  turn: number;
  messageCount: number;
  contextTokens: number;
  /** Messages that live events have brought, which save waiting for the view. */
  heard: readonly Message[];
}

/** The end of one conversation, with no gap, and no more of it than a prompt can use. */
export class History {
  messages: Message[] = [];

  constructor(
    private readonly client: Client,
    private readonly id: string,
  ) {}

  async load({ turn, messageCount, contextTokens, heard }: Wanted, signal: AbortSignal): Promise<Message[]> {
    const read = async (from: number, newestFirst: boolean): Promise<Message[]> => {
      const options = { signal, retryMs: Infinity };
      const { items } = await this.client.conversations.messages(this.id, { from, newestFirst, limit: PAGE }, options);
      if (items[0]?.index !== from) throw new Error(`message ${from} is not in the view`);
      return items;
    };
    const next = (): number => (this.messages.at(-1)?.index ?? -1) + 1;
    for (const message of heard) if (message.index === next()) this.messages.push(message);
    while (this.messages.length > 0 && next() < messageCount) this.messages.push(...(await read(next(), false)));

    const first = (): number => this.messages[0]?.index ?? messageCount;
    while (first() > 0 && this.enoughFrom(turn, contextTokens) < 0)
      this.messages = [...(await read(first() - 1, true)).reverse(), ...this.messages];
    return (this.messages = this.messages.slice(Math.max(0, this.enoughFrom(turn, contextTokens))));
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
