import { z } from 'zod';
import {
  CloudEvent,
  defineKind,
  emit,
  entityEvents,
  Id,
  idOf,
  Key,
  Name,
  One,
  page,
  Paged,
  refuse,
  text,
  Text,
  Time,
  unchanged,
} from '../../core/index.js';
import type { ChangeOf, Decision, ErasureStatus } from '../../core/index.js';
import { Provenance } from '../run/events.js';
import { Vector } from './vectors.js';

export const MEMORY_CHARS = 32 * 1024;

const Remember = z.strictObject({
  agent: Id.describe('Whose memory it is'),
  text: text(MEMORY_CHARS).describe('What to remember'),
  key: Key.optional().describe("It takes the place of the agent's earlier memories with this key"),
  embedding: z.strictObject({ model: Name, vector: Vector }).optional().describe("A worker's embedding of the text"),
  provenance: Provenance.optional().describe('The run that it came from'),
});

const events = {
  remembered: z.object({
    agent: z.string(),
    text: z.string(),
    key: z.string().optional(),
    embedding: z.object({ model: z.string(), vector: z.string() }).optional(),
    provenance: Provenance.optional(),
  }),
  /** The tombstone. */
  forgotten: z.object({}),
  /** Nothing is left behind the tombstone. */
  erased: z.object({}),
};
export type MemoryChange = ChangeOf<typeof events>;

export const MemorySummary = z.object({
  id: Id,
  state: z.enum(['kept', 'deleted']),
  agent: z.string(),
  key: z.string().nullable(),
  text: z.string(),
  provenance: Provenance.nullable(),
  embeddingModel: z.string().nullable(),
  createdBy: z.string(),
  createdAt: Time,
  revision: z.int(),
});
export type MemorySummary = z.infer<typeof MemorySummary>;

export interface MemoryRecord extends MemorySummary {
  vector: string | null;
  erasureOwed: boolean;
}

/** Each event alone gives the whole state, since those before a tombstone may be gone. */
function fold(_: MemoryRecord | undefined, { name, data }: MemoryChange, event: CloudEvent): MemoryRecord {
  const { agent = '', text = '', key = null, provenance = null, embedding } = name === 'remembered' ? data : {};
  return {
    ...{ id: idOf(event), state: name === 'remembered' ? 'kept' : 'deleted' },
    ...{ agent, key, text, provenance, embeddingModel: embedding?.model ?? null, vector: embedding?.vector ?? null },
    ...{ createdBy: event.authid ?? 'unknown', createdAt: event.time, revision: event.revision },
    erasureOwed: name === 'forgotten',
  };
}

function erasureOf({ state, erasureOwed }: MemoryRecord): ErasureStatus | null {
  if (state === 'kept') return null;
  return erasureOwed ? 'owed' : 'done';
}

function rememberAgain({ id, ...known }: MemoryRecord, { agent, text, key }: z.output<typeof Remember>): Decision {
  if (known.state === 'deleted')
    return refuse('deleted', `The memory ${id} was forgotten, and its id is never used again`);
  const same = known.agent === agent && known.text === text && known.key === (key ?? null);
  return same ? unchanged : refuse('exists', `There already is another memory ${id}; use another id`);
}

export const MemoryFilter = Paged.omit({ at: true }).extend({
  agent: Id.optional().describe('Of this agent'),
  key: Key.optional().describe('With this key'),
  run: Id.optional().describe('From this run'),
  search: Text.optional().describe('With any of these words, the best match first'),
  vector: Vector.optional().describe('Near this embedding too, of the model embeddingModel'),
  embeddingModel: Name.optional(),
  current: z.boolean().optional().describe('Leave out those whose key has a later memory'),
});
export type MemoryFilter = z.output<typeof MemoryFilter>;

const read = { role: 'viewer', service: 'persistence' } as const;

export const memory = defineKind({
  name: 'memory',
  plural: 'memories',
  help: 'What agents remember from one run to the next',
  events,
  opensWith: 'remembered',
  erasure: { tombstone: 'forgotten', statusOf: erasureOf },
  view: { service: 'persistence' },
  foldVersion: 1,
  fold,
  summary: MemorySummary,
  summarize: ({ vector: _, erasureOwed: __, ...summary }: MemoryRecord): MemorySummary => summary,
  columns: ['id', 'agent', 'key', 'text'],
  decisive: ['remembered'],
  narrate: ({ name, data }: MemoryChange) =>
    name === 'remembered'
      ? `was made for ${data.agent}${data.provenance ? ` by ${data.provenance.run}` : ''}`
      : `was ${name}`,
  commands: {
    remember: {
      help: 'Give an agent something to remember',
      role: 'runner',
      input: Remember,
      create: (data: z.output<typeof Remember>) => emit({ name: 'remembered', data }),
      decide: rememberAgain,
    },
    forget: {
      help: 'Erase it for good',
      role: 'operator',
      input: z.strictObject({}),
      decide: () => emit({ name: 'forgotten', data: {} }),
    },
  },
  queries: {
    list: {
      ...read,
      help: 'List memories, the newest first, or search them',
      path: '',
      input: MemoryFilter,
      output: page(MemorySummary),
    },
    get: { ...read, help: 'Show one memory', path: '/{id}', input: One, output: MemorySummary },
    events: entityEvents,
  },
});
