import { z } from 'zod';
import type { Inflated } from '../../core/index.js';
import { StoredMessage, Turn } from './messages.js';

/** What a conversation's stream tells, in order. */
export const StreamItem = z.discriminatedUnion('type', [
  z
    .object({ type: z.literal('start'), turn: z.int(), attempt: z.int(), warning: z.string().optional() })
    .describe('A worker begins a turn, or goes on with it. Any earlier text that became no message is void'),
  z
    .object({ type: z.literal('chunk'), turn: z.int(), offset: z.int(), text: z.string() })
    .describe('More of the reply, from this offset in UTF-16 units'),
  z.object({ type: z.literal('message'), message: StoredMessage }).describe('A message is in the log'),
  z.object({ type: z.literal('end'), ...Turn.shape }).describe('A turn is over'),
]);
export type StoredStreamItem = z.infer<typeof StreamItem>;
export type StreamItem = Inflated<StoredStreamItem>;

export const StreamPage = z.object({
  items: z.array(StreamItem),
  next: z.string().describe('The cursor to go on from; a stream has no end'),
});
