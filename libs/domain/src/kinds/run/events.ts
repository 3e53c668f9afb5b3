import { z } from 'zod';
import { between, Content, Id, Key, list, Name, text, Text, Time, Via, type ChangeOf } from '../../core/index.js';
import { Budget } from '../blueprint/definition.js';
import { Phase } from './phases.js';

// A worker's reports are stored as they come, so the limits here may grow and never shrink.

const Count = between(0, 1e12);
const Notes = list(text(1024), 32);

export const Verdict = z.enum(['succeeded', 'failed']);
export const RunOutcome = z.enum([...Verdict.options, 'cancelled']);

const Failure = z.object({ reason: Name.describe('Its type. More may be added'), message: Text });
export type Failure = z.infer<typeof Failure>;

export const RunError = Failure.extend({ phase: Phase, step: z.string().nullable() });

export const Provenance = z.object({
  run: Id,
  rcId: Name.describe("The release or change that the caller named, or else the run's own id"),
  agent: Id,
  agentHash: Name.describe('Of its id, and of the skills and the model that it was loaded with'),
  blueprint: Id,
  blueprintVersion: Count,
  blueprintHash: Name,
  startedAt: Time,
  finishedAt: Time,
});
export type Provenance = z.infer<typeof Provenance>;

export const BlueprintRef = z.object({ id: z.string(), version: z.int(), hash: z.string() });
export const Rerun = z.object({ run: z.string(), step: z.string().nullable().describe('Null if no step runs again') });

export const Decided = z.object({ step: Key, skill: Key, reason: text(1024) });

export const Planned = z.object({
  by: z.enum(['blueprint', 'model', 'rerun']),
  decisions: list(Decided, 10_000).describe('One for each step, in the order that they run'),
  steps: z.string().optional().describe("Unless they are the blueprint's: the steps, as JSON text"),
});

export const Began = z.object({
  index: Count.describe("The step's place in the plan, from 0"),
  step: Key,
  skill: Key,
  attempt: between(1, 1e9),
});

/** An attempt that has begun, and has not been reported. */
export const OpenAttempt = Began.extend({ startedAt: Time });
export type OpenAttempt = z.infer<typeof OpenAttempt>;

/** The parts of a function's second argument on which its output may depend. */
export const WATCHED_FIELDS = ['goal', 'context', 'steps', 'working'] as const;

export const Attempted = Began.extend({
  status: z
    .enum(['succeeded', 'failed', 'reused'])
    .describe('`reused` is taken over from the run that this one repeats'),
  next: z.enum(['continue', 'retry', 'escalate', 'fail']).describe('What follows from it'),
  input: Content.optional().describe('As JSON text'),
  output: Content.optional(),
  isJson: z.boolean().optional().describe('The output is JSON text'),
  error: Failure.optional(),
  startedAt: Time,
  durationMs: z.number().min(0).max(1e12),
  backoffMs: Count.optional().describe('The wait before the next attempt'),
  nextStep: Key.optional(),
  nextSkill: Key.optional().describe(
    "The next step's skill, if its first attempt begins at once. That saves a `begin`",
  ),
  fingerprint: Name.optional().describe('A hash of all that the skill was given, which decides whether it is reused'),
  reads: list(z.enum(WATCHED_FIELDS), WATCHED_FIELDS.length).optional().describe('What a function read of its run'),
});
export type Attempted = z.infer<typeof Attempted>;

export const Called = z.object({
  key: Name.describe('Names the call within its run. One that has an answer is never made again'),
  purpose: z.enum(['plan', 'step', 'reflect', 'embed']),
  step: Key.optional(),
  provider: Name,
  model: Name,
  system: Content.optional(),
  prompt: Content.optional(),
  response: Content.optional(),
  error: Failure.optional(),
  inputTokens: between(0, 1e9),
  outputTokens: between(0, 1e9),
  estimated: z.boolean().optional().describe('The provider gave no count, so the tokens are worked out from the text'),
  durationMs: Count,
});
export type Called = z.infer<typeof Called>;

export const Question = z.object({ step: Key, kind: z.enum(['approval', 'escalation']), message: Text });

export const Reflected = z.object({
  by: z.enum(['rules', 'model']),
  goalMet: z.boolean(),
  summary: Text,
  worked: Notes,
  failed: Notes,
  lessons: Notes.describe('What a model would have the agent remember'),
});
export type Reflected = z.infer<typeof Reflected>;

export const Advanced = z
  .object({
    agentHash: Name.describe('To loaded'),
    inherits: Id.describe('To loaded: the run whose working memory it begins with'),
    memories: list(Id, 256).describe('To loaded: those that it recalled. To persisted: those that it made'),
    working: Content.describe('To terminated: the working memory that it keeps, as JSON text'),
    error: Failure.describe('To terminated, before executing: why it failed'),
  })
  .partial();

const Answer = z.object({ step: z.string(), note: z.string().optional() });
const Memories = z.array(z.string());

export const events = {
  initialized: z.object({
    blueprint: BlueprintRef,
    definition: z.string(),
    goal: z.string(),
    agent: z.string(),
    pool: z.string(),
    context: z.string(),
    rcId: z.string(),
    persistent: z.boolean(),
    budget: Budget.loose(),
    from: Rerun.optional(),
    /** Of the command, by which a repeat is known. */
    fingerprint: z.string(),
  }),
  loaded: z.object({ agentHash: z.string(), memories: Memories, inherits: z.string().optional() }),
  planning: z.object({}),
  planned: Planned,
  executing: z.object({}),
  began: Began,
  attempted: Attempted,
  reflecting: z.object({}),
  reflected: Reflected,
  persisted: z.object({ memories: Memories, provenance: Provenance }),
  terminated: z.object({
    from: Phase,
    outcome: RunOutcome,
    error: RunError.optional(),
    reason: z.string().optional(),
    working: Content.optional(),
    cutShort: OpenAttempt.optional(),
  }),
  called: Called.extend({ phase: Phase }),
  /** Something went wrong that does not change the outcome. */
  warned: z.object({ message: Text }),
  /** It ends the lease: the run waits for a person. */
  asked: Question,
  approved: Answer,
  rejected: Answer,
  /** Its id is the lease. */
  claimed: z.object({ worker: z.string(), ttlMs: between(1, 3_600_000), via: Via }),
  /** The lease ended, and the run waits for another worker. */
  requeued: z.object({ trigger: z.string(), cutShort: OpenAttempt.optional() }),
};

export type RunChange = ChangeOf<typeof events>;
export type RunEventName = RunChange['name'];
export type RunData<Name extends RunEventName> = Extract<RunChange, { name: Name }>['data'];
