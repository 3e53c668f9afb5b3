import { Inject, Injectable } from '@nestjs/common';
import { StreamItem, type RequestedAction, type conversation } from '@wakeline/domain';
import { Log, ReplyStream } from '@wakeline/log';
import type { FastifyReply } from 'fastify';
import type { z } from 'zod';
import { BlobConverter } from './blob-converter.js';
import { frameOf } from './event-sink.js';
import { StreamServer, type StreamSource } from './stream-server.js';

/**
 * Serves a model's replies in a conversation as server-sent events, while they are being written. `Last-Event-ID` holds
 * all that is needed to resume, so any gateway can continue a stream.
 */
@Injectable()
export class ReplyStreams {
  constructor(
    @Inject(Log) private readonly log: Log,
    @Inject(StreamServer) private readonly streamServer: StreamServer,
    @Inject(BlobConverter) private readonly blobConverter: BlobConverter,
  ) {}

  serve(
    reply: FastifyReply,
    action: RequestedAction,
    input: z.output<typeof conversation.queries.stream.input>,
  ): Promise<void> {
    return this.streamServer.serve(reply, action, async ({ lastEventId, signal }) => {
      const cursor = lastEventId ?? input.cursor;
      const stream = await ReplyStream.open(this.log, input.id, { after: input.after, cursor });
      return { firstId: stream.cursor, frames: this.framesOf(stream, action, signal) };
    });
  }

  private async *framesOf(stream: ReplyStream, action: RequestedAction, signal: AbortSignal): StreamSource['frames'] {
    for await (const streamed of stream.follow(signal)) {
      // The stream yields undefined each time that it has caught up.
      if (!streamed) continue;
      const { cursor, item } = streamed;
      yield frameOf(cursor, await this.blobConverter.inlineBlobs(StreamItem, item, action));
    }
  }
}
