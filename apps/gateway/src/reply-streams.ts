import { Inject, Injectable } from '@nestjs/common';
import { StreamItem, type Action, type conversation } from '@wakeline/domain';
import { Log, ReplyStream } from '@wakeline/log';
import type { FastifyReply } from 'fastify';
import type { z } from 'zod';
import { Contents } from './contents.js';
import { frameOf } from './event-sink.js';
import { Streams, type Source } from './streams.js';

/** A conversation's replies as server-sent events. All that it needs to resume is in `Last-Event-ID`. */
@Injectable()
export class ReplyStreams {
  constructor(
    @Inject(Log) private readonly log: Log,
    @Inject(Streams) private readonly streams: Streams,
    @Inject(Contents) private readonly contents: Contents,
  ) {}

  serve(reply: FastifyReply, action: Action, input: z.output<typeof conversation.queries.stream.input>): Promise<void> {
    const { log, contents } = this;
    return this.streams.serve(reply, action, async ({ lastEventId = input.cursor, signal }): Promise<Source> => {
      const stream = await ReplyStream.open(log, input.id, { after: input.after, cursor: lastEventId });
      async function* frames(): Source['frames'] {
        for await (const streamed of stream.follow(signal))
          if (streamed) yield frameOf(streamed.cursor, await contents.outward(StreamItem, streamed.item, action));
      }
      return { firstId: stream.cursor, frames: frames() };
    });
  }
}
