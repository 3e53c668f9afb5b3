// The parts that the kinds persona, feedback and project share. An entity of these kinds is private to its owner,
// has a pool of workers that does its writing tasks, and can be erased.
import { z } from 'zod';
import { emit, refuse, unchanged, type Change, type Context, type Decision, type Refusal } from './decision.js';
import { ERASED, type Erasure, type ErasureStatus } from './erasure.js';
import { idOf, type CloudEvent } from './event.js';
import { DEFAULT_POOL, Id } from './ids.js';
import { Paged } from './query.js';
import { Name, Time } from './schemas.js';

const FINGERPRINT_CHARS = 16;

/** The fields that the API shows for every owned entity. */
export const OwnedSummary = z.object({
  id: Id,
  owner: z.string(),
  pool: z.string(),
  createdAt: Time,
  updatedAt: Time,
  revision: z.int(),
});

/** The fields that the state of every owned entity has. */
export interface Owned extends z.infer<typeof OwnedSummary> {
  erasure: ErasureStatus | null;
  /** A hash of the input of the command that created the entity. A retry of that command has the same hash. */
  fingerprint: string;
}

/** The shared part of the input of a command that creates an owned entity. */
export const Pooled = z.strictObject({
  pool: Id.default(DEFAULT_POOL).describe('The pool of workers that does its writing tasks'),
});

/** The shared part of the data of an owned entity's first event. */
export const Made = z.object({ owner: z.string(), pool: z.string(), fingerprint: z.string() });

export const OwnedFilter = Paged.omit({ at: true }).extend({
  owner: Name.optional().describe("Only this owner's. Only an admin sees other owners'"),
});

export const ownedEvents = {
  /** The tombstone. */
  deleted: z.object({ owner: z.string() }),
  /** The events before the tombstone have been erased. */
  erased: z.object({}),
};

/** The context of a command that creates an owned entity. */
export type Making = Context<{ inputHash: string }>;

/** The owner and the fingerprint that a creating command puts in the entity's first event. */
export function stampOf({ caller, facts }: Making): Omit<z.infer<typeof Made>, 'pool'> {
  return { owner: caller, fingerprint: facts.inputHash.slice(0, FINGERPRINT_CHARS) };
}

/** Decides a creating command whose id exists already. The owner's retry changes nothing, and the rest are refused. */
export function makeAgain({ id, erasure, owner, fingerprint }: Owned, _input: unknown, context: Making): Decision {
  if (erasure) return refuse('deleted', `${id} was deleted, and its id is never used again`);
  const isRetry = owner === context.caller && fingerprint === stampOf(context).fingerprint;
  return isRetry ? unchanged : refuse('exists', `The id ${id} is taken; use another`);
}

export function ownedSummary({ id, owner, pool, createdAt, updatedAt, revision }: Owned): z.infer<typeof OwnedSummary> {
  return { id, owner, pool, createdAt, updatedAt, revision };
}

/** The input field `ifRevision`, with which a caller avoids overwriting a change that the caller has not seen. */
export const ifRevision = z
  .int()
  .min(1)
  .optional()
  .describe('Refuse unless it is still at this revision, so that no later change is overwritten');

export function ifChangedSince({ id, revision }: Owned, expected: number | undefined): Refusal | null {
  if (expected === undefined || expected === revision) return null;
  return refuse('changed', `${id} has changed since revision ${expected}, so nothing was saved; look at it again`);
}

/** The command `delete` of an owned kind. */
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

/**
 * Builds an owned kind's fold, which keeps the shared fields and handles deletion.
 * `emptyFields` has the values of the kind's own fields before the first event, and again after the tombstone.
 * `fieldsChangedBy` returns the fields that one of the kind's own events changes.
 */
export function ownedFold<State extends Owned, C extends Change>(
  emptyFields: Omit<State, keyof Owned>,
  fieldsChangedBy: (state: State, change: C, event: CloudEvent) => Partial<State>,
): (before: State | undefined, change: C, event: CloudEvent) => State {
  function emptyState({ data }: Change, event: CloudEvent): State {
    const { owner, pool = '', fingerprint = '' } = data;
    return { id: idOf(event), owner, pool, fingerprint, createdAt: event.time, erasure: null, ...emptyFields } as State;
  }

  return (before, change, event) => {
    const lastUpdate = { updatedAt: event.time, revision: event.revision };
    if (change.name === ownedErasure.tombstone) {
      // The tombstone alone must give the state, since the events before it may have been erased.
      return { ...emptyState(change, event), ...lastUpdate, erasure: 'owed' };
    }

    const state = { ...(before ?? emptyState(change, event)), ...lastUpdate };
    if (change.name === ERASED) return { ...state, erasure: 'done' };
    return { ...state, ...fieldsChangedBy(state, change, event) };
  };
}
