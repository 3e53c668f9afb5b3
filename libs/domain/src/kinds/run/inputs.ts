import { z } from 'zod';
import { between, DEFAULT_POOL, Held, Id, jsonBytes, Key, Name, Paged, Text, TtlMs } from '../../core/index.js';
import { Budget, Goal } from '../blueprint/definition.js';
import { Advanced, RunOutcome } from './events.js';
import { Phase } from './phases.js';
import { RunState } from './summary.js';

const CONTEXT_BYTES = 64 * 1024;

export const Start = z
  .strictObject({
    blueprint: Id.optional().describe('The id of a published blueprint'),
    version: z.int().min(1).optional().describe("The blueprint's; by default its current one"),
    goal: Goal.optional().describe("In place of the blueprint's"),
    agent: Id.optional().describe("In place of the blueprint's"),
    context: z
      .record(z.string(), z.unknown())
      .refine((context) => jsonBytes(context) <= CONTEXT_BYTES, `must be at most ${CONTEXT_BYTES >> 10} KiB as JSON`)
      .optional()
      .describe("Values for the blueprint's references to context"),
    asTyped: z
      .strictObject({ context: z.unknown() })
      .refine((asTyped) => jsonBytes(asTyped) <= CONTEXT_BYTES, `must be at most ${CONTEXT_BYTES >> 10} KiB as JSON`)
      .optional()
      .describe('The spelling of numbers such as 3.10, as texts in their places in context'),
    rcId: Name.optional().describe("A release or change that it is part of; by default the run's own id"),
    persistent: z.boolean().optional().describe("Keep its working memory for the agent's next run"),
    budget: Budget.optional().describe("tokens, steps or timeMs, in place of the blueprint's"),
    pool: Id.optional().describe(`The workers that run it; ${DEFAULT_POOL} unless given`),
    from: Id.optional().describe('A failed or cancelled run to repeat. What is not given here is as it was there'),
    step: Key.optional().describe('With from: the first step to run again; by default the one that it stopped at'),
  })
  .refine(({ blueprint, from }) => blueprint ?? from, { path: ['blueprint'], message: 'is required' })
  .refine(({ step, from }) => !step || from, { path: ['step'], message: 'is only for a run that has from' });
export type Start = z.output<typeof Start>;

export const Cancel = z.strictObject({ reason: Text.optional().describe('Why, for the history') });

export const Answer = z.strictObject({
  step: Key.optional().describe('Refuse unless this is the step that waits'),
  note: Text.optional().describe('For the history, and for the skill'),
});

export const Claim = z.strictObject({
  worker: Name.describe('Which process this is'),
  pool: Id.default(DEFAULT_POOL).describe("The worker's pool"),
  ttlMs: TtlMs,
});

export const Advance = Held.extend({ to: Phase.describe('The next phase'), ...Advanced.shape });

/** A report that adds to a run's records and doesn't move the run on, so that only its number tells it from a repeat. */
export const Numbered = Held.extend({
  sequence: between(1, 1e12).optional().describe("The run's `sequence` plus one. A number that is not new is a repeat"),
});

export const Release = Held.extend({
  trigger: z
    .enum(['report', 'between_steps', 'agent_held'])
    .default('report')
    .describe("The last two say that the last attempt's hooks have run"),
});

export const RunFilter = Paged.omit({ at: true }).extend({
  agent: Id.optional().describe('Of this agent'),
  blueprint: Id.optional().describe('Of this blueprint'),
  pool: Id.optional().describe('Of this pool'),
  rcId: Name.optional().describe('Of this release or change'),
  phase: Phase.optional().describe('In this phase'),
  outcome: RunOutcome.optional().describe('With this outcome'),
  state: RunState.optional().describe('In this state'),
  complete: z.boolean().optional().describe('Only those that have persisted'),
  oldestFirst: z.boolean().optional().describe('Begin with the one that was started first'),
});
