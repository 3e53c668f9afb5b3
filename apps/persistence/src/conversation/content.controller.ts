import { Controller, Inject } from '@nestjs/common';
import { MessagePattern } from '@nestjs/microservices';
import { blobBytesIn, conversation, exportConversation, MAX_INLINE_BYTES, jsonBytes, LIMITS } from '@wakeline/domain';
import { notFoundError, BLOB_PART_BYTES, querySubject, StreamItem, WakelineError } from '@wakeline/domain';
import type { ExportSource, StoredStreamItem } from '@wakeline/domain';
import { BLOB_KINDS, blobName, BlobStore, Log, ReplyStream } from '@wakeline/log';
import { callServiceJson, Host, OnQuery, type RequestFor } from '@wakeline/service';
import { LRUCache } from 'lru-cache';

type Queries = typeof conversation.queries;

/**
 * Serves blobs, exports and reply streams in pieces that fit one NATS message. They are for callers that have neither
 * server-sent events nor rights on JetStream.
 */
@Controller()
export class ContentController {
  /** A blob is kept for as long as its reader takes to ask for the next part. */
  private readonly recentBlobs = new LRUCache<string, Uint8Array>({
    maxSize: 64 * 1024 * 1024,
    // The cache refuses a size of 0, and a blob may be empty.
    sizeCalculation: ({ length }) => length + 1,
    ttl: 2000,
    ttlAutopurge: true,
  });

  constructor(
    @Inject(Host) private readonly host: Host,
    @Inject(Log) private readonly log: Log,
    @Inject(BlobStore) private readonly blobs: BlobStore,
  ) {}

  @MessagePattern(BLOB_KINDS.map(({ name }) => querySubject(name, 'blob')))
  async blob({ action, input: { id, digest, offset } }: RequestFor<Queries['blob']>): Promise<object> {
    const name = blobName(action.kind, id, digest);
    const content = this.recentBlobs.get(name) ?? (await this.blobs.get(name));
    if (!content) throw notFoundError('blob', name);
    this.recentBlobs.set(name, content);
    const end = offset + BLOB_PART_BYTES;
    return {
      base64: Buffer.from(content.subarray(offset, end)).toString('base64'),
      next: end < content.length ? end : null,
    };
  }

  /** The whole export in one message, for a plain NATS client. Markdown comes as a JSON string. */
  @OnQuery(conversation.name, 'export')
  async export({ input: { id, format, minPosition }, message }: RequestFor<Queries['export']>): Promise<unknown> {
    const kind = conversation.name;
    const { nats } = this.log;
    const source: ExportSource = {
      query: (verb, input) =>
        callServiceJson(nats, 'persistence', querySubject(kind, verb), { ...input, id, minPosition }, message.headers),
      readBlob: (ref) => this.blobs.getText(kind, id, ref),
    };
    let text = '';
    for await (const part of exportConversation(source, format)) {
      text += part;
      if (jsonBytes(text) <= LIMITS.messageBytes) continue;
      const detail = `The export is over ${LIMITS.messageBytes / 1024} KiB; page its messages, or use HTTP or the SDK`;
      throw new WakelineError('too_large', detail);
    }
    return format === 'json' ? JSON.parse(text) : text;
  }

  /** A long poll. It answers as soon as the stream has items, or else after `waitMs`. */
  @OnQuery(conversation.name, 'stream')
  async stream({ input }: RequestFor<Queries['stream']>): Promise<object> {
    const stream = await ReplyStream.open(this.log, input.id, input);
    const page = { items: [] as StoredStreamItem[], next: stream.cursor };
    const waitEnded = new AbortController();
    let bytes = 0;
    let timer: NodeJS.Timeout | undefined;
    try {
      for await (const streamed of stream.follow(waitEnded.signal)) {
        // No item means that the stream has caught up.
        if (!streamed) {
          page.next = stream.cursor;
          if (page.items.length > 0 || input.waitMs === 0 || this.host.draining.signal.aborted) break;
          timer ??= setTimeout(() => waitEnded.abort(), input.waitMs);
          continue;
        }
        const { item, cursor } = streamed;
        bytes += jsonBytes(item) + blobBytesIn(StreamItem, item);
        if (bytes > MAX_INLINE_BYTES && page.items.length > 0) break;
        page.items.push(item);
        page.next = cursor;
      }
    } finally {
      clearTimeout(timer);
    }
    return page;
  }
}
