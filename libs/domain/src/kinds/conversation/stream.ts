import { z } from 'zod';
import type { Inflated } from '../../core/index.js';
import { StoredMessage, Turn } from './messages.js';

/** One item of the stream by which a client follows a conversation's replies as they are written. */
export const StreamItem = z.discriminatedUnion('type', [
  z
    .object({ type: z.literal('start'), turn: z.int(), attempt: z.int(), warning: z.string().optional() })
    .describe('A worker begins a turn, or continues it. Any earlier text that became no message is void'),
  z
    .object({ type: z.literal('chunk'), turn: z.int(), offset: z.int(), text: z.string() })
    .describe('More of the reply, from this offset in UTF-16 units'),
  z.object({ type: z.literal('message'), message: StoredMessage }).describe('A message is in the log'),
  z.object({ type: z.literal('end'), ...Turn.shape }).describe('A turn is over'),
]);
/** A stream item whose long texts may be references to blobs. */
export type StoredStreamItem = z.infer<typeof StreamItem>;
export type StreamItem = Inflated<StoredStreamItem>;

/** A page of the stream, for a client that polls instead of reading server-sent events. */
export const StreamPage = z.object({
  items: z.array(StreamItem),
  next: z.string().describe('The cursor to continue from; a stream has no end'),
});
