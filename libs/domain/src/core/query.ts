import { z } from 'zod';
import { EventType, eventType, HistoryItem } from './event.js';
import { between, Id, LIMITS, Name, Position } from './limits.js';
import type { Need } from './roles.js';
import { OrderVerb } from './orders.js';
import type { Reader, Service } from './reader.js';
import { BlobRef } from './content.js';

export interface Query {
  help: string;
  role: Need;
  /** `POST` for one that sets work going, though it changes no entity. */
  method?: 'POST';
  /** The HTTP route under the kind's own, where `{id}` stands for the input's `id`. */
  path: string;
  service: Service;
  input: z.ZodType;
  output: z.ZodType;
  /** Whether it is a history, which the gateway can also serve as a live stream or an export. */
  live?: true;
  /** Whether it is a whole file, which the gateway and the SDK put together from pages. */
  download?: true;
  /** Whether its answer may name blobs, whose text the gateway and the SDK put in their place. */
  blobs?: true;
  /** For a page of an entity's parts: the fields that a table shows. */
  columns?: readonly string[];
  /** For a list that takes `at`: whether a summary passes the input's filters. */
  matches?(summary: unknown, input: unknown): boolean;
  /** For a query of lifecycle's, other than `get` and `list`. It is answered from the log. */
  answer?(input: unknown, reader: Reader): Promise<object>;
}

export interface Page<Item> {
  items: Item[];
  next: string | null;
}

export function page<Item extends z.ZodType>(
  item: Item,
): z.ZodObject<{ items: z.ZodArray<Item>; next: z.ZodNullable<z.ZodString> }> {
  return z.object({ items: z.array(item), next: z.string().nullable().describe('Only null ends the list') });
}

const ZONED = 'a time with a zone, such as 2026-01-31T09:30:00Z';
const Moment = z.iso.datetime({ offset: true, error: `must be ${ZONED}` });

export const At = z
  .union(
    [
      z.int().min(0, 'must be a position, which is 0 or more'),
      z.iso.datetime({ offset: true, error: `must be a position, or ${ZONED}` }),
    ],
    `must be a position, or ${ZONED}`,
  )
  .optional()
  .describe('As it was at this position or time');

export const Fresh = z.strictObject({
  minPosition: Position.optional().describe('Wait until the read model has reached this position'),
});

export const ById = Fresh.extend({ id: Id });

/** The input of every kind's `get`. */
export const One = ById.extend({ at: At });

export const Paged = Fresh.extend({
  limit: between(1, LIMITS.pageItems).default(100).describe('The most items on a page'),
  cursor: Name.optional().describe('The `next` of the page before'),
  at: At,
});

/** A page of one of an entity's collections. */
export const Parts = Paged.omit({ at: true }).extend({
  id: Id,
  newestFirst: z.boolean().optional().describe('Page backwards from the newest'),
});

export const ReadBlob = ById.extend({
  digest: BlobRef.shape.digest.describe('As a message or an event names it'),
  offset: Position.default(0).describe('In bytes'),
});

export const BlobPart = z.object({
  base64: z.string(),
  next: z.int().nullable().describe('The offset of the next part'),
});

/** The filters that a page, a live stream and an export all take. */
export const Selection = z.strictObject({
  kind: Id.optional().describe('Only events of this kind of entity'),
  id: Id.optional().describe('Only events of entities with this id'),
  type: EventType.optional().describe('Only events of this type'),
  order: OrderVerb.optional().describe('Only events in which an agent was given this order'),
  caller: Name.optional().describe('Only events that this caller caused'),
  correlation: Name.optional().describe('Only events with this correlation id'),
  eventId: Name.optional().describe('Only the event with this id'),
  since: Moment.optional().describe('Only events at or after this time'),
  until: Moment.optional().describe('Only events at or before this time'),
  after: Position.optional().describe('Only events after this position'),
});
export type Selection = z.output<typeof Selection>;

const History = Paged.extend({
  ...Selection.shape,
  newestFirst: z.boolean().optional().describe('Page backwards from the newest event'),
});

const history = { role: 'viewer', service: 'persistence', output: page(HistoryItem), live: true } as const;

/** The same for every kind. */
export const entityEvents = {
  ...history,
  help: 'Show its history, oldest first',
  path: '/{id}/events',
  input: History.omit({ kind: true }).extend({ id: Id }),
} as const satisfies Query;

export const allEvents = {
  ...history,
  help: 'Show the audit trail, oldest first',
  path: '',
  input: History,
} as const satisfies Query;

type Reading<Path, Input, Output> = Query & { path: Path; input: Input; output: Output };

/** The queries of a kind that only an admin reads, and that has no view. Lifecycle answers, with Postgres or without. */
export function adminQueries<Summary extends z.ZodType>(
  summary: Summary,
): {
  list: Reading<'', typeof Paged, ReturnType<typeof page<Summary>>>;
  get: Reading<'/{id}', typeof One, Summary>;
  events: Omit<typeof entityEvents, 'role'> & { role: 'admin' };
} {
  const fromLog = { role: 'admin', service: 'lifecycle' } as const;
  return {
    list: { ...fromLog, help: 'List them, in order of id', path: '', input: Paged, output: page(summary) },
    get: { ...fromLog, help: 'Show one', path: '/{id}', input: One, output: summary },
    events: { ...entityEvents, role: 'admin' },
  };
}

export type EventFilter = z.output<typeof allEvents.input>;

/** The types of the events that give an agent an order. */
export const ORDER_TYPES = [eventType('agent', 'ordered'), eventType('agent', 'transitioned')];

/** Whether an event passes the filters that its subject and position don't settle. */
export function isSelected(
  { event }: HistoryItem,
  { type, order, caller, correlation, eventId, since, until }: Selection,
): boolean {
  const same = (wanted: string | undefined, actual: string | undefined): boolean =>
    wanted === undefined || wanted === actual;
  const timeMs = Date.parse(event.time);
  return (
    same(type, event.type) &&
    (order === undefined || (ORDER_TYPES.includes(event.type) && event.data.order === order)) &&
    same(caller, event.authid) &&
    same(correlation, event.correlationid) &&
    same(eventId, event.id) &&
    (since === undefined || timeMs >= Date.parse(since)) &&
    (until === undefined || timeMs <= Date.parse(until))
  );
}
