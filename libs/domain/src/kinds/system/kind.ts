import { z } from 'zod';
import {
  CloudEvent,
  defineKind,
  emit,
  entityEvents,
  One,
  Position,
  refuse,
  suppliedFact,
  Text,
  Time,
  unchanged,
} from '../../core/index.js';
import type { ChangeOf, Context, Decision, Finding } from '../../core/index.js';

/** The one entity of this kind. It records what was done to the log itself. */
export const SYSTEM_ID = 'main';

const events = {
  /** The log was restored up to `position`. Every earlier lease is void, and workers are held. */
  restored: z.object({
    position: Position,
    /** How many empty positions of the backup had nothing in it that explained them. */
    empty: z.int().optional(),
  }),
  /**
   * An admin chose to go on without the events that the log has lost. `lost` counts the positions that this left empty,
   * and `detail` describes the loss as `doctor` did.
   */
  accepted: z.object({ lost: z.int(), detail: z.string().optional(), reason: z.string().optional() }),
  released: z.object({ reason: z.string().optional() }),
  /** A message that was no event was deleted. Its body is not kept, since it may be anything. */
  removed: z.object({
    position: Position,
    subject: z.string(),
    sha256: z.string(),
    size: z.int(),
    reason: z.string().optional(),
  }),
};
type SystemChange = ChangeOf<typeof events>;

export const SystemSummary = z.object({
  id: z.string(),
  workersHeld: z.boolean().describe('True from a restore until an admin releases them'),
  restoredAt: Time.nullable(),
  removedMessages: z.int(),
  lastRemoved: Position.nullable(),
  revision: z.int(),
});
export type SystemSummary = z.infer<typeof SystemSummary>;

const UNTOUCHED: SystemSummary = {
  id: SYSTEM_ID,
  workersHeld: false,
  restoredAt: null,
  removedMessages: 0,
  lastRemoved: null,
  revision: 0,
};

function fold(before: SystemSummary | undefined, { name, data }: SystemChange, event: CloudEvent): SystemSummary {
  const state = { ...(before ?? UNTOUCHED), revision: event.revision };
  if (name === 'restored') return { ...state, workersHeld: true, restoredAt: event.time };
  if (name === 'accepted') return state;
  if (name === 'released') return { ...state, workersHeld: false };
  return { ...state, removedMessages: state.removedMessages + 1, lastRemoved: data.position };
}

const reason = Text.optional().describe('Why, for the history');
const Release = z.strictObject({ reason });
const Accept = z.strictObject({ reason });

const UNKNOWN_SYSTEM = refuse('unknown_system', `The system's id is ${SYSTEM_ID}`, 'not_found');

export const Remove = z.strictObject({
  position: z.int().min(1).describe('The position of the message'),
  force: z.boolean().optional().describe('Remove it even if it may be a real event that this release cannot place'),
  reason,
});

/** What lifecycle found at the position. `doubtful` is an event that follows a hole, or is of a newer type. */
export type Suspect = { verdict: 'sound' | 'doubtful' | 'foreign'; subject: string; sha256: string; size: number };

function release(state: SystemSummary, input: z.output<typeof Release>): Decision<SystemChange> {
  return state.workersHeld ? emit({ name: 'released', data: input }) : unchanged;
}

/** What lifecycle found missing: events that left an empty position, and views that were set aside with events of their own. */
export interface FoundLoss {
  lost: number;
  setAside: number;
  detail: string;
}

type Accepting = Context<{ loss: FoundLoss }>;

function accept(input: z.output<typeof Accept>, { id, facts }: Accepting): Decision<SystemChange> {
  if (id !== SYSTEM_ID) return UNKNOWN_SYSTEM;
  const { lost, setAside, detail } = facts.loss;
  if (lost + setAside === 0) return refuse('no_loss', 'The log has lost no event, so there is nothing to accept');
  return emit({ name: 'accepted', data: { lost, detail, ...input } });
}

function remove(
  state: SystemSummary | undefined,
  input: z.output<typeof Remove>,
  context: Context<{ suspect: Suspect | undefined }>,
): Decision<SystemChange> {
  const { position, force, reason } = input;
  if (context.id !== SYSTEM_ID) return UNKNOWN_SYSTEM;
  // It is recorded first and deleted afterwards, so a removal that was cut short is finished by asking again.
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

function narrate({ name, data }: SystemChange): string {
  if (name === 'restored') return `was restored from a backup, up to position ${data.position}`;
  if (name === 'accepted') return 'went on without the events that the log had lost';
  return name === 'released'
    ? 'had its workers released'
    : `had the foreign message at position ${data.position} removed`;
}

function diagnose({ workersHeld }: SystemSummary): Finding[] {
  if (!workersHeld) return [];
  const remedy = 'Look into what happened after the backup, then run `wakeline system release main`';
  return [{ check: 'workers', status: 'warning', detail: 'Held since a restore', remedy }];
}

export const system = defineKind({
  name: 'system',
  plural: 'systems',
  help: `What was done to the log itself; its id is ${SYSTEM_ID}`,
  events,
  foldVersion: 1,
  fold,
  blank: (id: string) => (id === SYSTEM_ID ? UNTOUCHED : undefined),
  summary: SystemSummary,
  summarize: (state: SystemSummary) => state,
  columns: ['id', 'workersHeld', 'restoredAt', 'removedMessages'],
  decisive: ['restored', 'released', 'accepted', 'removed'],
  narrate,
  diagnose,
  isUrgent: () => true,
  commands: {
    release: { help: 'Let workers take work again after a restore', role: 'admin', input: Release, decide: release },
    accept: {
      help: 'Go on without the events that the log has lost. The views drop what they still have of those events',
      role: 'admin',
      input: Accept,
      facts: { loss: suppliedFact<FoundLoss>() },
      create: accept,
      decide: (_: SystemSummary, input: z.output<typeof Accept>, context: Accepting) => accept(input, context),
    },
    remove: {
      help: 'Delete a foreign message from the log, which lifts its quarantine',
      role: 'admin',
      input: Remove,
      facts: { suspect: suppliedFact<Suspect | undefined>() },
      create: remove.bind(null, undefined),
      decide: remove,
    },
  },
  queries: {
    get: { help: 'Show it', role: 'viewer', path: '/{id}', service: 'lifecycle', input: One, output: SystemSummary },
    events: entityEvents,
  },
});
