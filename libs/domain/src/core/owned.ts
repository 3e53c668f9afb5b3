import { z } from 'zod';
import { idOf, type CloudEvent } from './event.js';
import type { Job } from './job.js';
import { emit, refuse, unchanged, type Change, type Context, type Decision, type Expiry, type Kind } from './kind.js';
import type { Refusal } from './kind.js';
import { Id, Name, Time } from './limits.js';
import { Paged } from './query.js';
import { DEFAULT_POOL } from '../kinds/settings/kind.js';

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
  erasure: 'owed' | 'done' | null;
  /** Of the command that made it, by which a repeat is known. */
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

export function stampOf({ caller, facts }: Context): Omit<z.infer<typeof Made>, 'pool'> {
  return { owner: caller, fingerprint: (facts as { inputHash: string }).inputHash.slice(0, 16) };
}

export function makeAgain({ id, erasure, owner, fingerprint }: Owned, _: unknown, now: Context): Decision {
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

type Shared<State> = Required<Pick<Kind<State>, 'tombstone' | 'isDeleted' | 'ownerOf' | 'fold' | 'watch' | 'expire'>>;

/** `empty` is the rest of the state before the first event, and after the tombstone. */
export function owned<State extends Owned, C extends Change>(
  empty: Omit<State, keyof Owned>,
  effect: (state: State, change: C, event: CloudEvent) => Partial<State>,
  jobsOf: (state: State) => Job[],
): Shared<State> {
  return {
    tombstone: 'deleted',
    isDeleted: ({ erasure }) => erasure !== null,
    ownerOf: ({ owner }) => owner,
    fold(before, change, event) {
      const { time, revision } = event;
      const { owner, pool = '', fingerprint = '' } = change.data;
      const fresh = {
        id: idOf(event),
        owner,
        pool,
        fingerprint,
        createdAt: time,
        erasure: null,
        ...empty,
      };
      // From the tombstone alone, since the events before it may be gone.
      const state = { ...((change.name !== 'deleted' && before) || fresh), updatedAt: time, revision } as State;
      if (change.name in ownedEvents) return { ...state, erasure: change.name === 'deleted' ? 'owed' : 'done' };
      return { ...state, ...effect(state, change as C, event) };
    },
    watch: (state) => ({
      dueMs: state.erasure === 'owed' || jobsOf(state).length > 0 ? Date.parse(state.updatedAt) : null,
      lease: null,
    }),
    expire: ({ erasure }, { erased }: Expiry) =>
      erased && erasure === 'owed' ? emit({ name: 'erased', data: {} }) : unchanged,
  };
}
