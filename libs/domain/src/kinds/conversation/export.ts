import { inflate, LIMITS, WakelineError, type BlobRef, type Page } from '../../core/index.js';
import { stringifyExact } from '../../protocol/exact-json.js';
import { events } from './events.js';
import { formatMarkdownHeader, formatMarkdownMessage } from './export-markdown.js';
import { placeOf, StoredMessage, type Message } from './messages.js';
import type { ConversationSummary } from './summary.js';
import { toV2Header, v2Message, type CreatedEventData, type V2Header } from './v2.js';

/** How an export reads its conversation. The gateway, persistence and the SDK each bring their own. */
export interface ExportSource {
  ask: (verb: 'get' | 'messages' | 'events', input: object) => Promise<unknown>;
  readBlob: (ref: BlobRef) => Promise<string>;
}

/** The media type of each format that a conversation can be exported in. */
export const CONVERSATION_FORMATS = { json: 'application/json', markdown: 'text/markdown' } as const;

const StoredMessages = StoredMessage.array();

/**
 * Writes out a whole conversation as V2 JSON or as Markdown. It yields the text in pieces, a page of messages at a
 * time. Messages that are added after the export has begun are left out.
 */
export async function* exportConversation(
  source: ExportSource,
  format: keyof typeof CONVERSATION_FORMATS,
): AsyncGenerator<string> {
  const summary = (await source.ask('get', {})) as ConversationSummary;
  // Only an imported conversation has fields of an old record to give back, and its first event holds them.
  const createdData = summary.imported ? await readCreatedEvent(source) : undefined;
  const header = toV2Header(summary, createdData);

  const pages = readMessagePages(source, summary.messageCount);
  yield* format === 'markdown' ? writeMarkdown(header, pages) : writeJson(header, pages);
}

async function* writeMarkdown(header: V2Header, pages: AsyncIterable<Message[]>): AsyncGenerator<string> {
  yield formatMarkdownHeader(header);
  for await (const page of pages) {
    const inReadingOrder = page.toSorted((a, b) => placeOf(a) - placeOf(b));
    yield inReadingOrder.map((message) => formatMarkdownMessage(message, v2Message(message))).join('');
  }
}

/** The JSON object is put together by hand, so that its list of messages never has to be in memory whole. */
async function* writeJson(header: V2Header, pages: AsyncIterable<Message[]>): AsyncGenerator<string> {
  const { version, id, title, timestamp, ...laterFields } = header;

  const withoutClosingBrace = JSON.stringify({ version, id, title, timestamp }).slice(0, -1);
  yield `${withoutClosingBrace},"messages":[`;

  for await (const page of pages) {
    const listItems = page.map((message) => {
      const separator = message.index > 0 ? ',' : '';
      return `${separator}${stringifyExact(v2Message(message))}`;
    });
    yield listItems.join('');
  }

  const withoutOpeningBrace = stringifyExact(laterFields).slice(1);
  yield `],${withoutOpeningBrace}\n`;
}

async function readCreatedEvent(source: ExportSource): Promise<CreatedEventData | undefined> {
  const { items } = (await source.ask('events', { limit: 1 })) as Page<{ event: { data: CreatedEventData } }>;
  return inflate(events.created, items[0]?.event.data, source.readBlob);
}

async function* readMessagePages(source: ExportSource, messageCount: number): AsyncGenerator<Message[]> {
  let from = 0;
  while (from < messageCount) {
    const limit = Math.min(LIMITS.pageItems, messageCount - from);
    const { items } = (await source.ask('messages', { from, limit })) as Page<StoredMessage>;
    if (items.length === 0) {
      const detail = `Only ${from} of the conversation's ${messageCount} messages could be read; export it again`;
      throw new WakelineError('unavailable', detail);
    }
    yield await inflate(StoredMessages, items, source.readBlob);
    from += items.length;
  }
}
