// The state of a memory, which is a text that an agent keeps between runs, with its fold and its summary for the API.
import { z } from 'zod';
import { Id, entityIdOf, Time, type CloudEvent, type ErasureStatus } from '../../core/index.js';
import { Provenance } from '../run/events.js';
import type { MemoryChange } from './events.js';

/** A memory, as queries and the replies to commands give it. */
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

export interface KeptMemory extends MemorySummary {
  state: 'kept';
  /** The text's embedding, in the form that `encodeVector` gives. */
  vector: string | null;
}

export interface DeletedMemory extends Pick<MemorySummary, 'id' | 'createdBy' | 'createdAt' | 'revision'> {
  state: 'deleted';
  /** This is true while the erasure is pending: the memory's text has yet to be erased from the log. */
  erasureOwed: boolean;
}

export type MemoryRecord = KeptMemory | DeletedMemory;

/** Each event alone gives the whole state, since the events before a tombstone may have been erased. */
export function fold(_: MemoryRecord | undefined, { name, data }: MemoryChange, event: CloudEvent): MemoryRecord {
  const common = {
    id: entityIdOf(event),
    createdBy: event.authid ?? 'unknown',
    createdAt: event.time,
    revision: event.revision,
  };
  if (name !== 'remembered') return { ...common, state: 'deleted', erasureOwed: name === 'forgotten' };
  return {
    ...common,
    state: 'kept',
    agent: data.agent,
    key: data.key ?? null,
    text: data.text,
    provenance: data.provenance ?? null,
    embeddingModel: data.embedding?.model ?? null,
    vector: data.embedding?.vector ?? null,
  };
}

export function erasureStatusOf(memory: MemoryRecord): ErasureStatus | null {
  if (memory.state === 'kept') return null;
  return memory.erasureOwed ? 'owed' : 'done';
}

const DELETED_CONTENT = { agent: '', key: null, text: '', provenance: null, embeddingModel: null };

export function summarize(memory: MemoryRecord): MemorySummary {
  const { id, state, createdBy, createdAt, revision } = memory;
  const { agent, key, text, provenance, embeddingModel } = memory.state === 'kept' ? memory : DELETED_CONTENT;
  return { id, state, agent, key, text, provenance, embeddingModel, createdBy, createdAt, revision };
}
