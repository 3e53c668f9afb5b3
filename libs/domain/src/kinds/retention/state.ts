// A retention rule's events, its state and its fold. The rule's id is the name of the kind that it erases.
import { z } from 'zod';
import { durationWithUnitBetween, entityIdOf, Id, Time } from '../../core/index.js';
import type { ChangeOf, CloudEvent, KindRef } from '../../core/index.js';

/** @limit load The shortest time that a retention rule keeps an entity, in milliseconds. */
const MIN_KEEP_MS = 1000;

export const Keep = durationWithUnitBetween(`${MIN_KEEP_MS / 1000}s`, '36500d');

const RetentionTerms = z.object({
  keep: z.string().describe('How long an entity is kept after it has finished'),
  overwrite: z.boolean().describe('Whether its events are overwritten on disk, and not only removed'),
  archive: z.boolean().describe("Whether it is first copied to lifecycle's folder for archives"),
});
export type RetentionTerms = z.infer<typeof RetentionTerms>;

export const events = {
  /** The rule was set, or replaced. */
  set: RetentionTerms,
  /** The rule was removed, so nothing more of its kind is erased. */
  removed: z.object({}),
};
export type RetentionChange = ChangeOf<typeof events>;

export const RetentionSummary = z.object({
  id: Id.describe('The kind that the rule erases'),
  state: z.enum(['active', 'removed']),
  ...RetentionTerms.shape,
  updatedAt: Time,
  revision: z.int(),
});
export type RetentionSummary = z.infer<typeof RetentionSummary>;

export const RETENTION: KindRef<RetentionSummary, RetentionChange> = { name: 'retention' };

/** The caller that a tombstone names if a rule has deleted its entity. No user's token has this type. */
export const RETENTION_CALLER = { authtype: 'system', authid: 'retention' } as const;

export function isByRetentionRule({ authtype, authid }: CloudEvent): boolean {
  return authtype === RETENTION_CALLER.authtype && authid === RETENTION_CALLER.authid;
}

export function fold(
  before: RetentionSummary | undefined,
  change: RetentionChange,
  event: CloudEvent,
): RetentionSummary {
  const lastUpdate = { updatedAt: event.time, revision: event.revision };
  if (change.name === 'set') return { id: entityIdOf(event), state: 'active', ...change.data, ...lastUpdate };
  if (!before) throw new Error(`${event.source} was removed before it was set`);
  return { ...before, state: 'removed', ...lastUpdate };
}
