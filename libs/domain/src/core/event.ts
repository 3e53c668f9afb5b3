import { z } from 'zod';
import { Name, Position, Time } from './limits.js';

export const EventType = z.string().regex(/^[\w.-]{1,256}$/, 'must be a type such as wakeline.agent.transitioned.v1');

/** The envelope of every stored event: CloudEvents 1.0, with extensions for order, repeats and attribution. */
export const CloudEvent = z.looseObject({
  specversion: z.literal('1.0'),
  id: z.string().regex(/^[\w-]{1,64}$/),
  source: z.string(),
  type: EventType,
  time: Time,
  revision: z.int().min(1),
  prevhash: z.string().optional().describe("SHA-256, in hex, of the stored body of the entity's previous event"),
  commandid: z.string().optional(),
  commandhash: z.string().optional(),
  authtype: z.string().optional(),
  authid: Name.optional(),
  tokenid: z.string().optional().describe('The token that the caller used, if Wakeline made it'),
  correlationid: z.string().optional(),
  causationid: z.string().optional(),
  traceparent: z.string().optional(),
  data: z.record(z.string(), z.unknown()),
});
export type CloudEvent = z.infer<typeof CloudEvent>;

export const HistoryItem = z.object({ position: Position, event: CloudEvent });
export type HistoryItem = z.infer<typeof HistoryItem>;

export function eventType(kind: string, name: string): string {
  return `wakeline.${kind}.${name}.v1`;
}

/** Of the entity that it is an event of. */
export function idOf({ source }: Pick<CloudEvent, 'source'>): string {
  return source.slice(source.lastIndexOf('/') + 1);
}
