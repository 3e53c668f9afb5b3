import { BlobRef, inflate, LIMITS, WakelineError, type Page } from '../../core/index.js';
import { stringifyExact } from '../../protocol/exact-json.js';
import { events } from './events.js';
import { markdownHead, markdownMessage } from './markdown.js';
import { placeOf, StoredMessage, type Message } from './messages.js';
import type { ConversationSummary } from './summary.js';
import { v2Head, v2Message, type Creation } from './v2.js';

/** How an export reads its conversation. */
export interface ExportSource {
  ask: (verb: 'get' | 'messages' | 'events', input: object) => Promise<unknown>;
  readBlob: (ref: BlobRef) => Promise<string>;
}

const StoredMessages = StoredMessage.array();

export const CONVERSATION_FORMATS = { json: 'application/json', markdown: 'text/markdown' } as const;

/** A whole conversation, a page of messages at a time. It ends where the conversation ended when it began. */
export async function* exportConversation(
  source: ExportSource,
  format: keyof typeof CONVERSATION_FORMATS,
): AsyncGenerator<string> {
  const summary = (await source.ask('get', {})) as ConversationSummary;
  const head = v2Head(summary, summary.imported ? await creationOf(source) : undefined);
  const pages = messagePages(source, summary.messageCount);
  if (format === 'markdown') {
    yield markdownHead(head);
    for await (const page of pages) {
      const paired = page.toSorted((a, b) => placeOf(a) - placeOf(b));
      yield paired.map((message) => markdownMessage(message, v2Message(message))).join('');
    }
    return;
  }
  const { version, id, title, timestamp, ...rest } = head;
  yield `${JSON.stringify({ version, id, title, timestamp }).slice(0, -1)},"messages":[`;
  for await (const page of pages)
    yield page.map((message) => `${message.index > 0 ? ',' : ''}${stringifyExact(v2Message(message))}`).join('');
  yield `],${stringifyExact(rest).slice(1)}\n`;
}

async function creationOf({ ask, readBlob }: ExportSource): Promise<Creation | undefined> {
  const { items } = (await ask('events', { limit: 1 })) as Page<{ event: { data: Creation } }>;
  return inflate(events.created, items[0]?.event.data, readBlob);
}

async function* messagePages({ ask, readBlob }: ExportSource, count: number): AsyncGenerator<Message[]> {
  for (let from = 0; from < count;) {
    const { items } = (await ask('messages', {
      from,
      limit: Math.min(LIMITS.pageItems, count - from),
    })) as Page<StoredMessage>;
    if (items.length === 0) {
      const detail = `Only ${from} of the conversation's ${count} messages could be read; export it again`;
      throw new WakelineError('unavailable', detail);
    }
    yield await inflate(StoredMessages, items, readBlob);
    from += items.length;
  }
}
