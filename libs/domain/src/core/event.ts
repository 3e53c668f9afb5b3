import { z } from 'zod';
import { Name, Position, Time } from './schemas.js';

export const EventType = z.string().regex(/^[\w.-]{1,256}$/, 'must be a type such as wakeline.agent.transitioned.v1');

/** The envelope of every stored event: CloudEvents 1.0, with extensions for ordering, deduplication and attribution. */
export const CloudEvent = z.looseObject({
  specversion: z.literal('1.0'),
  id: z.string().regex(/^[\w-]{1,64}$/),
  source: z.string(),
  type: EventType,
  time: Time,
  revision: z.int().min(1),
  prevhash: z.string().optional().describe("SHA-256, in hex, of the stored body of the entity's previous event"),
  /** The idempotency key of the command that appended the event, by which a duplicate command is recognised. */
  commandid: z.string().optional(),
  /** A hash of that command's verb and body. */
  commandhash: z.string().optional(),
  authtype: z.string().optional(),
  /** The owner of the caller's token. */
  authid: Name.optional(),
  tokenid: z.string().optional().describe('The token that the caller used, if Wakeline issued it'),
  correlationid: z.string().optional(),
  causationid: z.string().optional(),
  traceparent: z.string().optional(),
  data: z.record(z.string(), z.unknown()),
});
export type CloudEvent = z.infer<typeof CloudEvent>;

/** An event with its position in the log. */
export const HistoryItem = z.object({ position: Position, event: CloudEvent });
export type HistoryItem = z.infer<typeof HistoryItem>;

/** The CloudEvents type of a kind's event, such as `wakeline.agent.retired.v1`. */
export function eventType(kind: string, name: string): string {
  return `wakeline.${kind}.${name}.v1`;
}

/** The id of the entity that an event belongs to. An event's source is a path such as `/agents/scout-1`. */
export function idOf({ source }: Pick<CloudEvent, 'source'>): string {
  return source.slice(source.lastIndexOf('/') + 1);
}
