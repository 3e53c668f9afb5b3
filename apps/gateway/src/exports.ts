import { Readable } from 'node:stream';
import type { MsgHdrs } from '@nats-io/transport-node';
import {
  conversation,
  CONVERSATION_EXPORT_MEDIA_TYPES,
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
import { callServiceJson, type Connection } from '@wakeline/service';
import type { FastifyReply } from 'fastify';
import pRetry from 'p-retry';
import type { z } from 'zod';
import type { BlobConverter } from './blob-converter.js';

const MAX_READ_RETRIES = 3;

/**
 * Sends all events that match a filter as one download, a page at a time and as fast as the client reads. The export
 * ends where the log ended when the export began.
 */
export async function sendEventExport(
  reply: FastifyReply,
  { nats, log }: Connection,
  headers: MsgHdrs,
  query: QueryEntry,
  filter: EventFilter,
  format: ExportFormat,
): Promise<void> {
  const at = filter.at ?? (await log.end());
  const input = { ...filter, at, limit: LIMITS.pageItems };
  const readPage = (cursor: string | undefined): Promise<Page<HistoryItem>> =>
    callServiceJson(nats, query.service, querySubject(query.kind, query.verb), { ...input, cursor }, headers);

  // The first page is read before any header is sent, so that a refusal is still a problem document.
  // A later failure can only break the connection.
  let page = await readPage(filter.cursor);
  async function* chunks(): AsyncGenerator<string> {
    yield format.header;
    for (;;) {
      yield page.items.map((item) => format.line(item)).join('');
      const cursor = page.next;
      if (cursor === null) return;
      page = await retryTransientErrors(() => readPage(cursor));
    }
  }
  await sendChunks(reply, format.mediaType, chunks());
}

/** Sends a whole conversation as one download, with the texts of its blobs. */
export async function sendConversationExport(
  reply: FastifyReply,
  { nats }: Connection,
  headers: MsgHdrs,
  blobConverter: BlobConverter,
  { id, format, minPosition }: z.output<typeof conversation.queries.export.input>,
): Promise<void> {
  const kind = conversation.name;
  const queryPersistence: ExportSource['query'] = (verb, input) =>
    retryTransientErrors(() =>
      callServiceJson(nats, 'persistence', querySubject(kind, verb), { ...input, id, minPosition }, headers),
    );
  const readBlob = blobConverter.blobReaderOf({ kind, id });
  const parts = exportConversation({ query: queryPersistence, readBlob }, format);

  // The first part is read before any header is sent, so that a refusal is still a problem document.
  const firstPart = await parts.next();
  async function* chunks(): AsyncGenerator<string> {
    if (!firstPart.done) yield firstPart.value;
    yield* parts;
  }
  await sendChunks(reply, CONVERSATION_EXPORT_MEDIA_TYPES[format], chunks());
}

/** The format of event export that an `Accept` header asks for, if any. */
export function exportFormatOf(accept: string | undefined): ExportFormat | undefined {
  return Object.values(EXPORT_FORMATS).find(({ mediaType }) => accept?.includes(mediaType));
}

async function sendChunks(reply: FastifyReply, mediaType: string, chunks: AsyncIterable<string>): Promise<void> {
  await reply.type(`${mediaType}; charset=utf-8`).send(Readable.from(chunks, { objectMode: false }));
}

function retryTransientErrors<T>(read: () => Promise<T>): Promise<T> {
  return pRetry(read, {
    retries: MAX_READ_RETRIES,
    shouldRetry: ({ error }) => error instanceof WakelineError && error.transient,
  });
}
