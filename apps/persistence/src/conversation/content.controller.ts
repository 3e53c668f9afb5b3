import { Controller, Inject } from '@nestjs/common';
import { MessagePattern } from '@nestjs/microservices';
import { blobBytesIn, conversation, exportConversation, INLINE_BYTES, jsonBytes, LIMITS } from '@wakeline/domain';
import { notFound, PART_BYTES, querySubject, StreamItem, WakelineError } from '@wakeline/domain';
import type { ExportSource, StoredStreamItem } from '@wakeline/domain';
import { BLOB_KINDS, blobName, BlobStore, Log, ReplyStream } from '@wakeline/log';
import { askJson, Host, OnQuery, type CallOf } from '@wakeline/service';
import { LRUCache } from 'lru-cache';

type Queries = typeof conversation.queries;

/** Streams, blobs and exports, a message at a time, for callers that have neither server-sent events nor rights on JetStream. */
@Controller()
export class ContentController {
  /** For as long as it takes to ask for the next part. */
  private readonly reading = new LRUCache<string, Uint8Array>({
    maxSize: 64 * 1024 * 1024,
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
  async blob({ action, input: { id, digest, offset } }: CallOf<Queries['blob']>): Promise<object> {
    const name = blobName(action.kind, id, digest);
    const content = this.reading.get(name) ?? (await this.blobs.get(name));
    if (!content) throw notFound('blob', name);
    this.reading.set(name, content);
    const end = offset + PART_BYTES;
    return {
      base64: Buffer.from(content.subarray(offset, end)).toString('base64'),
      next: end < content.length ? end : null,
    };
  }

  /** For a plain NATS client, as far as one message can hold it. Markdown comes as a JSON string. */
  @OnQuery(conversation.name, 'export')
  async export({ input: { id, format, minPosition }, message }: CallOf<Queries['export']>): Promise<unknown> {
    const kind = conversation.name;
    const { nats } = this.log;
    const source: ExportSource = {
      ask: (verb, input) =>
        askJson(nats, 'persistence', querySubject(kind, verb), { ...input, id, minPosition }, message.headers),
      readBlob: (ref) => this.blobs.text(kind, id, ref),
    };
    let text = '';
    for await (const part of exportConversation(source, format)) {
      if (jsonBytes((text += part)) <= LIMITS.messageBytes) continue;
      const detail = `The export is over ${LIMITS.messageBytes / 1024} KiB; page its messages, or use HTTP or the SDK`;
      throw new WakelineError('too_large', detail);
    }
    return format === 'json' ? JSON.parse(text) : text;
  }

  @OnQuery(conversation.name, 'stream')
  async stream({ input }: CallOf<Queries['stream']>): Promise<object> {
    const stream = await ReplyStream.open(this.log, input.id, input);
    const page = { items: [] as StoredStreamItem[], next: stream.cursor };
    const waited = new AbortController();
    let [bytes, timer]: [number, NodeJS.Timeout?] = [0];
    try {
      for await (const streamed of stream.follow(waited.signal)) {
        if (!streamed) {
          page.next = stream.cursor;
          if (page.items.length > 0 || input.waitMs === 0 || this.host.draining.signal.aborted) break;
          timer ??= setTimeout(() => waited.abort(), input.waitMs);
          continue;
        }
        const { item, cursor } = streamed;
        bytes += jsonBytes(item) + blobBytesIn(StreamItem, item);
        if (bytes > INLINE_BYTES && page.items.length > 0) break;
        page.items.push(item);
        page.next = cursor;
      }
    } finally {
      clearTimeout(timer);
    }
    return page;
  }
}
