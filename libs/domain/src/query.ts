import { z } from 'zod';
import { EventType, HistoryItem } from './event.js';
import type { Role } from './kind.js';
import { between, Id, LIMITS, Name, Position } from './limits.js';

export interface Query {
  help: string;
  role: Role;
  /** The HTTP route under the kind's own, where `{id}` stands for the input's `id`. */
  path: string;
  service: 'lifecycle' | 'registry' | 'persistence';
  input: z.ZodType;
  output: z.ZodType;
  /** Whether `Accept: text/event-stream` turns it into a live stream. */
  live?: true;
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

export const Fresh = z.strictObject({
  minPosition: Position.optional().describe('Wait until the read model has reached this position'),
});

export const ById = Fresh.extend({ id: Id });

export const Paged = Fresh.extend({
  limit: between(1, LIMITS.pageItems).default(100).describe('The most items on a page'),
  cursor: Name.optional().describe('The `next` of the page before'),
});

const History = Paged.extend({
  type: EventType.optional().describe('Only events of this type'),
  after: Position.optional().describe('Only events after this position'),
  newestFirst: z.boolean().optional().describe('Page backwards from the newest event'),
});

const history = { role: 'viewer', service: 'persistence', output: page(HistoryItem), live: true } as const;

/** The same for every kind. */
export const entityEvents = {
  ...history,
  help: 'Show its history, oldest first',
  path: '/{id}/events',
  input: History.extend({ id: Id }),
} as const satisfies Query;

export const allEvents = {
  ...history,
  help: 'Show the audit trail, oldest first',
  path: '',
  input: History.extend({
    kind: Id.optional().describe('Only events of this kind of entity'),
    id: Id.optional().describe('Only events of entities with this id'),
  }),
} as const satisfies Query;

export type EventFilter = z.output<typeof allEvents.input>;
