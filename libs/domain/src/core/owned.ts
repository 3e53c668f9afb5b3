// The parts that the kinds persona, feedback and project share. An entity of these kinds is private to its owner,
// has a pool of workers that does its writing tasks, and can be erased.
import { z } from 'zod';
import { emit, refuse, unchanged, type Change, type DecisionContext, type Decision, type Refusal } from './decision.js';
import { ERASED_EVENT, refuseErasedId, type Erasure, type ErasureStatus } from './erasure.js';
import { entityIdOf, type CloudEvent } from './event.js';
import { DEFAULT_POOL, Id } from './ids.js';
import { PageInput } from './query.js';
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
export interface OwnedRecord extends z.infer<typeof OwnedSummary> {
  /** This is null until the entity is deleted. `owed` means that the erasure is still pending. */
  erasure: ErasureStatus | null;
  /** A hash of the input of the command that created the entity. A retry of that command has the same hash. */
  fingerprint: string;
}

/** The shared part of the input of a command that creates an owned entity. */
export const PoolInput = z.strictObject({
  pool: Id.default(DEFAULT_POOL).describe('The pool of workers that does the writing tasks'),
});

/** The shared part of the data of an owned entity's first event. */
export const OwnedCreationData = z.object({
  owner: z.string(),
  /** This pool of workers does the entity's writing tasks. */
  pool: z.string(),
  /** This is a hash of the command's input, by which a duplicate is recognised. */
  fingerprint: z.string(),
});

export const OwnedFilter = PageInput.omit({ at: true }).extend({
  owner: Name.optional().describe('Only what this owner has. Only an admin sees what other owners have'),
});

export const ownedEvents = {
  /** The tombstone. */
  deleted: z.object({ owner: z.string() }),
  /** The events before the tombstone have been erased. */
  erased: z.object({}),
};

/** The context of a command that creates an owned entity. */
export type CreationContext = DecisionContext<{ inputHash: string }>;

/** The owner and the fingerprint that a creating command puts in the entity's first event. */
export function creationStampOf({ caller, facts }: CreationContext): Omit<z.infer<typeof OwnedCreationData>, 'pool'> {
  return { owner: caller, fingerprint: facts.inputHash.slice(0, FINGERPRINT_CHARS) };
}

/** Decides a creating command whose id exists already. The owner's retry changes nothing, and the rest are refused. */
export function decideCreateAgain(
  { id, erasure, owner, fingerprint }: OwnedRecord,
  _input: unknown,
  context: CreationContext,
): Decision {
  if (erasure) return refuseErasedId(id);
  const isRetry = owner === context.caller && fingerprint === creationStampOf(context).fingerprint;
  return isRetry ? unchanged : refuse('exists', `The id ${id} is taken; use another`);
}

export function summarizeOwned({
  id,
  owner,
  pool,
  createdAt,
  updatedAt,
  revision,
}: OwnedRecord): z.infer<typeof OwnedSummary> {
  return { id, owner, pool, createdAt, updatedAt, revision };
}

/** The input field `ifRevision`, with which a caller avoids overwriting a change that the caller has not seen. */
export const ExpectedRevision = z
  .int()
  .min(1)
  .optional()
  .describe('Refuse unless the entity is still at this revision, so that no later change is overwritten');

export function refuseIfChangedSince({ id, revision }: OwnedRecord, expected: number | undefined): Refusal | null {
  if (expected === undefined || expected === revision) return null;
  return refuse('changed', `${id} has changed since revision ${expected}, so nothing was saved; look at it again`);
}

/** The command `delete` of an owned kind. */
export const deleteOwnedCommand = {
  role: 'operator',
  help: 'Erase it for good',
  input: z.strictObject({}),
  decide: ({ owner }: OwnedRecord): Decision => emit({ name: 'deleted', data: { owner } }),
} as const;

export function ownerOf({ owner }: OwnedRecord): string {
  return owner;
}

export const ownedErasure: Erasure<OwnedRecord> = { tombstone: 'deleted', statusOf: ({ erasure }) => erasure };

/**
 * Builds an owned kind's fold, which keeps the shared fields and handles deletion.
 * `emptyFields` has the values of the kind's own fields before the first event, and again after the tombstone.
 * `fieldsChangedBy` returns the fields that one of the kind's own events changes.
 */
export function defineOwnedFold<State extends OwnedRecord, C extends Change>(
  emptyFields: Omit<State, keyof OwnedRecord>,
  fieldsChangedBy: (state: State, change: C, event: CloudEvent) => Partial<State>,
): (before: State | undefined, change: C, event: CloudEvent) => State {
  function emptyState({ data }: Change, event: CloudEvent): State {
    const { owner, pool = '', fingerprint = '' } = data;
    return {
      id: entityIdOf(event),
      owner,
      pool,
      fingerprint,
      createdAt: event.time,
      erasure: null,
      ...emptyFields,
    } as State;
  }

  return (before, change, event) => {
    const lastUpdate = { updatedAt: event.time, revision: event.revision };
    if (change.name === ownedErasure.tombstone) {
      // The tombstone alone must give the state, since the events before it may have been erased.
      return { ...emptyState(change, event), ...lastUpdate, erasure: 'owed' };
    }

    const state = { ...(before ?? emptyState(change, event)), ...lastUpdate };
    if (change.name === ERASED_EVENT) return { ...state, erasure: 'done' };
    return { ...state, ...fieldsChangedBy(state, change, event) };
  };
}
