import { z } from 'zod';
import { emit, refuse, unchanged, type Change, type Context, type Decision, type Refusal } from './decision.js';
import { ERASED, type Erasure, type ErasureStatus } from './erasure.js';
import { idOf, type CloudEvent } from './event.js';
import { DEFAULT_POOL, Id, Name, Time } from './limits.js';
import { Paged } from './query.js';

/** What personas, feedback and projects share: an owner, a pool that writes for them, and erasure. */
export const OwnedSummary = z.object({
  id: Id,
  owner: z.string(),
  pool: z.string(),
  createdAt: Time,
  updatedAt: Time,
  revision: z.int(),
});

export interface Owned extends z.infer<typeof OwnedSummary> {
  erasure: ErasureStatus | null;
  /** The hash of the command that made the entity, by which a repeat is known. */
  fingerprint: string;
}

export const Pooled = z.strictObject({ pool: Id.default(DEFAULT_POOL).describe('The workers that write for it') });
export const Made = z.object({ owner: z.string(), pool: z.string(), fingerprint: z.string() });

export const OwnedFilter = Paged.omit({ at: true }).extend({
  owner: Name.optional().describe("Of this owner; only an admin sees others'"),
});

export const ownedEvents = {
  /** The tombstone. */
  deleted: z.object({ owner: z.string() }),
  /** Nothing is left behind the tombstone. */
  erased: z.object({}),
};

/** The context of a command that makes an entity. */
export type Making = Context<{ inputHash: string }>;

export function stampOf({ caller, facts }: Making): Omit<z.infer<typeof Made>, 'pool'> {
  return { owner: caller, fingerprint: facts.inputHash.slice(0, 16) };
}

export function makeAgain({ id, erasure, owner, fingerprint }: Owned, _: unknown, now: Making): Decision {
  if (erasure) return refuse('deleted', `${id} was deleted, and its id is never used again`);
  const same = owner === now.caller && fingerprint === stampOf(now).fingerprint;
  return same ? unchanged : refuse('exists', `The id ${id} is taken; use another`);
}

export function ownedSummary({ id, owner, pool, createdAt, updatedAt, revision }: Owned): z.infer<typeof OwnedSummary> {
  return { id, owner, pool, createdAt, updatedAt, revision };
}

export const ifRevision = z
  .int()
  .min(1)
  .optional()
  .describe('Refuse unless it is still at this revision, so that no later change is overwritten');

export function ifChangedSince({ id, revision }: Owned, expected: number | undefined): Refusal | null {
  if (expected === undefined || expected === revision) return null;
  return refuse('changed', `${id} has changed since revision ${expected}, so nothing was saved; look at it again`);
}

export const remove = {
  role: 'operator',
  help: 'Erase it for good',
  input: z.strictObject({}),
  decide: ({ owner }: Owned): Decision => emit({ name: 'deleted', data: { owner } }),
} as const;

export function ownerOf({ owner }: Owned): string {
  return owner;
}

export const ownedErasure: Erasure<Owned> = { tombstone: 'deleted', statusOf: ({ erasure }) => erasure };

/** Makes a fold. `empty` is the rest of the state before the first event, and after the tombstone. */
export function ownedFold<State extends Owned, C extends Change>(
  empty: Omit<State, keyof Owned>,
  effect: (state: State, change: C, event: CloudEvent) => Partial<State>,
): (before: State | undefined, change: C, event: CloudEvent) => State {
  function initial({ data }: Change, event: CloudEvent): State {
    const { owner, pool = '', fingerprint = '' } = data;
    return { id: idOf(event), owner, pool, fingerprint, createdAt: event.time, erasure: null, ...empty } as State;
  }

  return (before, change, event) => {
    const stamp = { updatedAt: event.time, revision: event.revision };
    // The tombstone alone gives the state, since the events before it may be gone.
    if (change.name === ownedErasure.tombstone) return { ...initial(change, event), ...stamp, erasure: 'owed' };
    const state = { ...(before ?? initial(change, event)), ...stamp };
    if (change.name === ERASED) return { ...state, erasure: 'done' };
    return { ...state, ...effect(state, change, event) };
  };
}
