import { z } from 'zod';
import { emit, refuse, Text, unchanged, type Context, type Decision } from '../../core/index.js';
import type { SystemChange } from './events.js';
import { SYSTEM_ID, type SystemSummary } from './state.js';

const reason = Text.optional().describe('Why, for the history');
export const Release = z.strictObject({ reason });
export const Accept = z.strictObject({ reason });

const UNKNOWN_SYSTEM = refuse('unknown_system', `The system's id is ${SYSTEM_ID}`, 'not_found');

export const Remove = z.strictObject({
  position: z.int().min(1).describe('The position of the message'),
  force: z.boolean().optional().describe('Remove it even if it may be a real event that this release cannot place'),
  reason,
});

/** What lifecycle found at the position. `doubtful` is an event that follows a hole, or is of a newer type. */
export type Suspect = { verdict: 'sound' | 'doubtful' | 'foreign'; subject: string; sha256: string; size: number };

export function release(state: SystemSummary, input: z.output<typeof Release>): Decision<SystemChange> {
  return state.workersHeld ? emit({ name: 'released', data: input }) : unchanged;
}

/** What lifecycle found missing: events that left an empty position, and views that were set aside with events of their own. */
export interface FoundLoss {
  lost: number;
  setAside: number;
  detail: string;
}

export type Accepting = Context<{ loss: FoundLoss }>;

export function accept(input: z.output<typeof Accept>, { id, facts }: Accepting): Decision<SystemChange> {
  if (id !== SYSTEM_ID) return UNKNOWN_SYSTEM;
  const { lost, setAside, detail } = facts.loss;
  if (lost + setAside === 0) return refuse('no_loss', 'The log has lost no event, so there is nothing to accept');
  return emit({ name: 'accepted', data: { lost, detail, ...input } });
}

export function remove(
  state: SystemSummary | undefined,
  input: z.output<typeof Remove>,
  context: Context<{ suspect: Suspect | undefined }>,
): Decision<SystemChange> {
  const { position, force, reason } = input;
  if (context.id !== SYSTEM_ID) return UNKNOWN_SYSTEM;
  // The removal is recorded before the message is deleted, so a removal that was cut short is finished by asking again.
  if (state?.lastRemoved === position) return unchanged;
  const { suspect } = context.facts;
  if (!suspect) return refuse('no_message', `There is no message at position ${position}`, 'not_found');
  const { verdict, ...message } = suspect;
  if (verdict === 'sound')
    return refuse('not_foreign', `The message at position ${position} is a sound event, and stays`);
  if (verdict === 'doubtful' && !force) {
    const what = 'may be a real event, of a newer release or after one that was lost';
    return refuse(
      'not_foreign',
      `The message at position ${position} ${what}; upgrade or restore instead, or give force`,
    );
  }
  return emit({ name: 'removed', data: { position, ...message, reason } });
}
