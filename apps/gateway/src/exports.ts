import { Readable } from 'node:stream';
import type { MsgHdrs } from '@nats-io/transport-node';
import {
  conversation,
  CONVERSATION_FORMATS,
  EXPORT_FORMATS,
  exportConversation,
  type ExportSource,
  LIMITS,
  querySubject,
  WakelineError,
  type EventFilter,
  type ExportFormat,
  type HistoryItem,
  type Page,
  type QueryEntry,
} from '@wakeline/domain';
import { askJson, type Connection } from '@wakeline/service';
import type { FastifyReply } from 'fastify';
import pRetry from 'p-retry';
import type { z } from 'zod';
import type { Contents } from './contents.js';

export function exportFormat(accept: string | undefined): ExportFormat | undefined {
  return Object.values(EXPORT_FORMATS).find(({ mediaType }) => accept?.includes(mediaType));
}

/** Sends a whole history, a page at a time and as fast as the client reads. It ends where the log ended when it began. */
export async function sendExport(
  reply: FastifyReply,
  { nats, log }: Connection,
  headers: MsgHdrs,
  query: QueryEntry,
  filter: EventFilter,
  format: ExportFormat,
): Promise<void> {
  const input = { ...filter, at: filter.at ?? (await log.end()), limit: LIMITS.pageItems };
  const read = (cursor: string | undefined): Promise<Page<HistoryItem>> =>
    askJson(nats, query.service, querySubject(query.kind, query.verb), { ...input, cursor }, headers);
  // Before any header is sent, so that a refusal is still a problem document. A later failure breaks the connection.
  let page = await read(filter.cursor);
  async function* text(): AsyncGenerator<string> {
    yield format.header;
    for (; ; page = await patiently(read.bind(null, page.next))) {
      yield page.items.map((item) => format.line(item)).join('');
      if (page.next === null) return;
    }
  }
  await reply.type(`${format.mediaType}; charset=utf-8`).send(Readable.from(text(), { objectMode: false }));
}

export async function sendConversation(
  reply: FastifyReply,
  { nats }: Connection,
  headers: MsgHdrs,
  contents: Contents,
  { id, format, minPosition }: z.output<typeof conversation.queries.export.input>,
): Promise<void> {
  const kind = conversation.name;
  const ask: ExportSource['ask'] = (verb, input) =>
    patiently(() => askJson(nats, 'persistence', querySubject(kind, verb), { ...input, id, minPosition }, headers));
  const parts = exportConversation({ ask, readBlob: contents.readerOf({ kind, id }) }, format);
  // Before any header is sent, so that a refusal is still a problem document.
  const first = await parts.next();
  async function* text(): AsyncGenerator<string> {
    if (!first.done) yield first.value;
    yield* parts;
  }
  await reply.type(`${CONVERSATION_FORMATS[format]}; charset=utf-8`).send(Readable.from(text(), { objectMode: false }));
}

function patiently<T>(read: () => Promise<T>): Promise<T> {
  return pRetry(read, { retries: 3, shouldRetry: ({ error }) => error instanceof WakelineError && error.transient });
}
