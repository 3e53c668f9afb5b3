import type { Message } from './messages.js';
import type { ConversationSummary } from './state.js';

/** Runs one of a conversation's queries, and gives its answer with the text of its blobs in place. */
export type Ask = (verb: 'get' | 'messages' | 'events', input: object) => Promise<unknown>;

export const CONVERSATION_FORMATS = { json: 'application/json', markdown: 'text/markdown' } as const;

/** A whole conversation, a page of messages at a time. */
export async function* exportConversation(ask: Ask, format: keyof typeof CONVERSATION_FORMATS): AsyncGenerator<string> {
  const { title } = (await ask('get', {})) as ConversationSummary;
  const { items } = (await ask('messages', {})) as { items: Message[] };
  yield format === 'json' ? JSON.stringify({ title, messages: items }) : title;
}
