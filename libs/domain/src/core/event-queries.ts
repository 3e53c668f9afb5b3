// The queries that read events: one entity's history, and the audit trail, which has every entity's events.
import { z } from 'zod';
import { EventType, eventType, HistoryItem } from './event.js';
import { Id } from './ids.js';
import { OrderVerb } from './orders.js';
import { page, Paged, ZonedTime, type Query } from './query.js';
import { Name, Position } from './schemas.js';

/** The filters on events that a page, a live stream and an export all take. */
export const Selection = z.strictObject({
  kind: Id.optional().describe('Only events of this kind of entity'),
  id: Id.optional().describe('Only events of entities with this id'),
  type: EventType.optional().describe('Only events of this type'),
  order: OrderVerb.optional().describe('Only events in which an agent was given this order'),
  caller: Name.optional().describe('Only events that this caller caused'),
  correlation: Name.optional().describe('Only events with this correlation id'),
  eventId: Name.optional().describe('Only the event with this id'),
  since: ZonedTime.optional().describe('Only events at or after this time'),
  until: ZonedTime.optional().describe('Only events at or before this time'),
  after: Position.optional().describe('Only events after this position'),
});
export type Selection = z.output<typeof Selection>;

const EventPageInput = Paged.extend({
  ...Selection.shape,
  newestFirst: z.boolean().optional().describe('Page backwards from the newest event'),
});

const eventQuery = { role: 'viewer', service: 'persistence', output: page(HistoryItem), live: true } as const;

/** The query `events`, which every kind has. */
export const entityEvents = {
  ...eventQuery,
  help: 'Show its history, oldest first',
  path: '/{id}/events',
  input: EventPageInput.omit({ kind: true }).extend({ id: Id }),
} as const satisfies Query;

export const allEvents = {
  ...eventQuery,
  help: 'Show the audit trail, oldest first',
  path: '',
  input: EventPageInput,
} as const satisfies Query;

export type EventFilter = z.output<typeof allEvents.input>;

/** The types of the events that can give an agent an order. */
export const ORDER_TYPES = [eventType('agent', 'ordered'), eventType('agent', 'transitioned')];

/** Whether an event passes a selection. `kind`, `id` and `after` are left to the subject and position that are read. */
export function isSelected(
  { event }: HistoryItem,
  { type, order, caller, correlation, eventId, since, until }: Selection,
): boolean {
  const timeMs = Date.parse(event.time);
  return (
    (type === undefined || event.type === type) &&
    (order === undefined || (ORDER_TYPES.includes(event.type) && event.data.order === order)) &&
    (caller === undefined || event.authid === caller) &&
    (correlation === undefined || event.correlationid === correlation) &&
    (eventId === undefined || event.id === eventId) &&
    (since === undefined || timeMs >= Date.parse(since)) &&
    (until === undefined || timeMs <= Date.parse(until))
  );
}
