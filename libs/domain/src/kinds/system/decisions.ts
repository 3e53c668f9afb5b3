// The inputs and decisions of the commands by which an admin recovers from a restore, a loss or a foreign message.
import { z } from 'zod';
import { emit, refuse, Text, unchanged, type DecisionContext, type Decision } from '../../core/index.js';
import type { SystemChange } from './events.js';
import { SYSTEM_ID, type SystemSummary } from './state.js';

const reason = Text.optional().describe('Your reason, which is kept in the history');
export const ReleaseWorkersInput = z.strictObject({ reason });
export const AcceptLossInput = z.strictObject({ reason });

const UNKNOWN_SYSTEM_REFUSAL = refuse('unknown_system', `The system's id is ${SYSTEM_ID}`, 'not_found');

export const RemoveMessageInput = z.strictObject({
  position: z.int().min(1).describe('The position of the message'),
  force: z
    .boolean()
    .optional()
    .describe('Remove the message even if it may be a real event that this release cannot place'),
  reason,
});

/** What lifecycle found when it inspected the message that an admin wants to remove. */
export interface InspectedMessage {
  /**
   * - `sound`: a valid event.
   * - `doubtful`: perhaps a real event, which follows a lost event or has a type from a newer release.
   * - `foreign`: not an event of Wakeline's.
   */
  verdict: 'sound' | 'doubtful' | 'foreign';
  subject: string;
  sha256: string;
  size: number;
}

/** Lets workers claim work again, which a restore had stopped. */
export function releaseWorkers(
  state: SystemSummary,
  input: z.output<typeof ReleaseWorkersInput>,
): Decision<SystemChange> {
  return state.workersHeld ? emit({ name: 'released', data: input }) : unchanged;
}

/** The events that lifecycle has found missing from the log. */
export interface FoundLoss {
  /** How many lost events have left an empty position in the log. */
  lost: number;
  /** How many views have set their tables aside, because the tables have events that the log lacks. */
  setAside: number;
  detail: string;
}

export type AcceptLossContext = DecisionContext<{ loss: FoundLoss }>;

/** Records an admin's choice to continue without the events that the log has lost. */
export function acceptLoss(
  input: z.output<typeof AcceptLossInput>,
  { id, facts }: AcceptLossContext,
): Decision<SystemChange> {
  if (id !== SYSTEM_ID) return UNKNOWN_SYSTEM_REFUSAL;
  const { lost, setAside, detail } = facts.loss;
  if (lost + setAside === 0) return refuse('no_loss', 'The log has lost no event, so there is nothing to accept');
  return emit({ name: 'accepted', data: { lost, detail, ...input } });
}

/** Decides whether a message may be deleted from the log. Lifecycle deletes the message after this event is stored. */
export function removeMessage(
  state: SystemSummary | undefined,
  input: z.output<typeof RemoveMessageInput>,
  context: DecisionContext<{ suspect: InspectedMessage | undefined }>,
): Decision<SystemChange> {
  const { position, force, reason } = input;
  if (context.id !== SYSTEM_ID) return UNKNOWN_SYSTEM_REFUSAL;
  // The removal is recorded before the message is deleted, so asking again finishes an interrupted removal.
  if (state?.lastRemoved === position) return unchanged;

  const { suspect } = context.facts;
  if (!suspect) return refuse('no_message', `There is no message at position ${position}`, 'not_found');
  const { verdict, ...message } = suspect;
  if (verdict === 'sound') {
    return refuse('not_foreign', `The message at position ${position} is a valid event, and stays`);
  }
  if (verdict === 'doubtful' && !force) {
    const doubt = 'may be a real event, of a newer release or after one that was lost';
    const detail = `The message at position ${position} ${doubt}; upgrade or restore instead, or give force`;
    return refuse('not_foreign', detail);
  }
  return emit({ name: 'removed', data: { position, ...message, reason } });
}
