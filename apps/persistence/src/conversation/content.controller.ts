import { Controller, Inject, UseFilters } from '@nestjs/common';
import { blobRefsIn, conversation, INLINE_BYTES, jsonBytes, notFound, type StoredStreamItem } from '@wakeline/domain';
import { Blobs, Log, ReplyStream } from '@wakeline/log';
import { Host, OnQuery, PassErrorFilter, type CallOf } from '@wakeline/service';
import { LRUCache } from 'lru-cache';

type Queries = typeof conversation.queries;

const PART_BYTES = 336 * 1024;

/** Streams and blobs a message at a time, for callers that have neither server-sent events nor rights on JetStream. */
@Controller()
@UseFilters(PassErrorFilter)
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
    @Inject(Blobs) private readonly blobs: Blobs,
  ) {}

  @OnQuery(conversation.name, 'blob')
  async blob({ input: { id, digest, offset } }: CallOf<Queries['blob']>): Promise<object> {
    const name = `${conversation.name}.${id}.${digest}`;
    const content = this.reading.get(name) ?? (await this.blobs.get(name));
    if (!content) throw notFound('blob', name);
    this.reading.set(name, content);
    const end = offset + PART_BYTES;
    return {
      base64: Buffer.from(content.subarray(offset, end)).toString('base64'),
      next: end < content.length ? end : null,
    };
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
        bytes += blobRefsIn(item).reduce((sum, ref) => sum + ref.bytes, jsonBytes(item));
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
