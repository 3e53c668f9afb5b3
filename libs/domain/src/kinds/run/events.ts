// The schemas of a run's events. Most events are a worker's reports, stored as they arrive, so the same schemas check
// the commands' inputs. The limits here may grow but must never shrink, or stored events could no longer be read.
import { z } from 'zod';
import {
  intBetween,
  TextOrBlob,
  Id,
  Key,
  boundedList,
  Name,
  boundedText,
  Text,
  Time,
  RequestChannel,
} from '../../core/index.js';
import type { ChangeOf, Decision } from '../../core/index.js';
import { Budget } from '../blueprint/definition.js';
import { ThrottleRule } from '../throttle/rule.js';
import { FailureDetails, RunError } from './errors.js';
import { Phase } from './phases.js';
import { ParentRef, workflowEvents } from './workflow/events.js';
import { WorkflowJson } from './workflow/inputs.js';

const Count = intBetween(0, 1e12);
const Sequence = intBetween(1, 1e12);
const Notes = boundedList(boundedText(1024), 32);

/** The outcomes that a run's reflection can decide. */
export const RunVerdict = z.enum(['succeeded', 'failed']);
export const RunOutcome = z.enum([...RunVerdict.options, 'cancelled']);

/** Which run, agent and blueprint version produced a result. */
export const Provenance = z.object({
  run: Id,
  rcId: Name.describe("The release or change that the caller named, or else the run's own id"),
  agent: Id,
  agentHash: Name.describe("A hash of the agent's id, and of the skills and the model that it was loaded with"),
  blueprint: Id,
  blueprintVersion: Count,
  blueprintHash: Name,
  startedAt: Time,
  finishedAt: Time,
});
export type Provenance = z.infer<typeof Provenance>;

/** A child may be started with no tokens at all, if its parent has used them up. */
export const RunBudget = Budget.extend({
  tokens: Count.optional().describe('The limit on the tokens of all model calls'),
});

export const BlueprintRef = z.object({ id: z.string(), version: z.int(), hash: z.string() });

/** The earlier run that a rerun continues, and the first step that runs again. */
export const RerunOrigin = z.object({
  run: z.string(),
  step: z.string().nullable().describe('Null if no step runs again'),
});
export type RerunOrigin = z.infer<typeof RerunOrigin>;

export const PlannedStep = z.object({
  step: Key,
  skill: Key,
  /** This text says why the step was chosen. */
  reason: boundedText(1024),
});

export const PlanReport = z.object({
  by: z
    .enum(['blueprint', 'model', 'rerun'])
    .describe("Where the plan came from: the blueprint's steps, a model, or the run that this run repeats"),
  decisions: boundedList(PlannedStep, 10_000).describe(
    "The plan's steps in the order that they run, each with its skill and why it was chosen",
  ),
  steps: z.string().optional().describe("The plan's steps as JSON text, unless they are the blueprint's steps"),
});

/** Identifies one attempt at one step. */
export const AttemptRef = z.object({
  index: Count.describe("The step's place in the plan, or among the steps that a workflow has called, from 0"),
  step: Name.describe("The step's id or name. An item of a loop has the loop's id, a # and the item's number"),
  skill: Key.describe('The name of the skill that the step uses, or else what the step does'),
  attempt: intBetween(1, 1e9).describe("The attempt's number at this step, from 1"),
});

/** An attempt that has begun, and whose result has not been reported. */
export const OpenAttempt = AttemptRef.extend({ startedAt: Time });
export type OpenAttempt = z.infer<typeof OpenAttempt>;

/**
 * The fields of a function skill's second argument on which the skill's output may depend.
 * The worker tracks which of them the function reads, so that a rerun can tell whether the output may be reused.
 */
export const TRACKED_CONTEXT_FIELDS = ['goal', 'context', 'steps', 'working'] as const;

/** The result of one attempt at a step. */
export const AttemptReport = AttemptRef.extend({
  status: z
    .enum(['succeeded', 'failed', 'reused', 'skipped', 'cancelled'])
    .describe('How the attempt ended. A `reused` result is copied from the run that this run repeats'),
  next: z.enum(['continue', 'retry', 'escalate', 'fail']).describe('What the run does next'),
  input: TextOrBlob.optional().describe('The input that the skill was given, as JSON text'),
  output: TextOrBlob.optional().describe("The skill's output, if it gave any"),
  isJson: z.boolean().optional().describe('The output is JSON text'),
  error: FailureDetails.optional().describe('Why the attempt failed. It is required unless next is continue'),
  startedAt: Time.describe('When the attempt began'),
  durationMs: z.number().min(0).max(1e12).describe('How long the attempt took'),
  backoffMs: Count.optional().describe('The wait before the next attempt'),
  nextStep: Key.optional().describe('The id of the next step, if the run continues and has one'),
  nextSkill: Key.optional().describe(
    "The next step's skill, if its first attempt begins at once. That saves a `begin` command",
  ),
  fingerprint: Name.optional().describe('A hash of all that the skill was given, which decides whether it is reused'),
  reads: boundedList(z.enum(TRACKED_CONTEXT_FIELDS), TRACKED_CONTEXT_FIELDS.length)
    .optional()
    .describe('The fields of its second argument that a function skill read'),
  item: Count.optional().describe("For an item of a loop: its place in the loop's list, from 0"),
  hasCompensation: z.boolean().optional().describe('The step must be undone if the run fails or is cancelled'),
  tokens: Count.optional().describe('The model tokens that the attempt used, unless `call` has recorded them'),
  sequence: Sequence.optional().describe(
    "The run's `sequence` plus one. Without it, attempts must come in the order of the plan",
  ),
});
export type AttemptReport = z.infer<typeof AttemptReport>;

/** One call to a model, with its answer or its error. */
export const ModelCallReport = z.object({
  key: Name.describe('Names the call within its run. A call that has an answer is never made again'),
  purpose: z
    .enum(['plan', 'step', 'reflect', 'embed'])
    .describe('What the call was for: the plan, a step, the reflection, or an embedding'),
  step: Name.optional().describe('The id of the step that made the call, if a step did'),
  provider: Name.describe('The provider that was called'),
  model: Name.describe("The provider's id for the model that was called"),
  system: TextOrBlob.optional().describe('The system instruction, if the call had one'),
  prompt: TextOrBlob.optional().describe('The prompt that the model was sent'),
  response: TextOrBlob.optional().describe("The model's answer, if it gave one"),
  error: FailureDetails.optional().describe('Why the call failed, if it did'),
  inputTokens: intBetween(0, 1e9).describe('The model tokens of the prompt'),
  outputTokens: intBetween(0, 1e9).describe('The model tokens of the answer'),
  estimated: z.boolean().optional().describe('The provider gave no count, so the tokens are worked out from the text'),
  durationMs: Count.describe('How long the call took'),
});
export type ModelCallReport = z.infer<typeof ModelCallReport>;

/** What a run asks a person: to approve a step before it runs, or to decide about a step that has escalated. */
export const Question = z.object({
  step: Name.describe('The id of the step that waits'),
  kind: z
    .enum(['approval', 'escalation'])
    .describe('An approval is asked before a step runs, and an escalation after an attempt at the step'),
  message: Text.describe('The question that the person is shown'),
});

/** A run's judgement of its result against its goal. */
export const ReflectionReport = z.object({
  by: z.enum(['rules', 'model']).describe('Whether fixed rules or a model judged the result'),
  goalMet: z.boolean().describe('Whether the result meets the goal. If it does not, the run fails'),
  summary: Text.describe('The judgment, in words'),
  worked: Notes.describe('Notes on what went well'),
  failed: Notes.describe('Notes on what went wrong'),
  lessons: Notes.describe('What a model would have the agent remember'),
});
export type ReflectionReport = z.infer<typeof ReflectionReport>;

/** What a worker reports when a run enters a phase. Each field is for certain phases only. */
export const PhaseReport = z
  .object({
    agentHash: Name.describe('For loaded: a hash of the agent, its skills and its model'),
    inherits: Id.describe('For loaded: the run whose working memory this run begins with'),
    memories: boundedList(Id, 256).describe('For loaded: the memories recalled. For persisted: the memories created'),
    working: TextOrBlob.describe('For terminated: the working memory to keep, as JSON text'),
    output: WorkflowJson.describe("For terminated: the last step's output, as JSON text"),
    error: FailureDetails.describe('For terminated, before executing: why the run failed'),
  })
  .partial();

const AnswerData = z.object({ step: z.string(), note: z.string().optional() });
const MemoryIds = z.array(z.string());

export const events = {
  /** The run was started, from a blueprint or a workflow. `definition`, `context` and `input` are JSON text. */
  initialized: z.object({
    blueprint: BlueprintRef.optional(),
    definition: z.string().optional(),
    workflow: z.string().optional(),
    input: z.string().optional(),
    /** This is present only if another run started this run as its child. */
    parent: ParentRef.optional(),
    /** This is the number of runs above a child. */
    depth: z.int().optional(),
    throttle: ThrottleRule.optional(),
    /** This is the lowest version of the worker protocol that can run the blueprint. It is 1 if it is absent. */
    protocol: z.int().optional(),
    goal: z.string(),
    agent: z.string(),
    pool: z.string(),
    context: z.string(),
    /** This names the release or change that the run is part of. If the caller named none, it is the run's own id. */
    rcId: z.string(),
    /** A persistent run passes its working memory on to the agent's next run. */
    persistent: z.boolean(),
    budget: RunBudget.loose(),
    /** This is present only for a rerun. */
    from: RerunOrigin.optional(),
    /** This is present only if a schedule started the run. */
    schedule: z.string().optional(),
    /** This is the time of the schedule's firing. A rerun inherits it. */
    scheduledAt: Time.optional(),
    /** This is present only if a schedule or a parent started the run. It is whoever set or started that. */
    startedBy: z.string().optional(),
    /** A hash of the command's input, by which a retry of the command is recognised. */
    fingerprint: z.string(),
  }),
  /** The worker has recalled the agent's memories. */
  loaded: z.object({
    /** This is a hash of the agent's id, and of the skills and the model that the agent was loaded with. */
    agentHash: z.string(),
    memories: MemoryIds,
    /** This run begins with the working memory of the run with this id. It is absent if there is none to inherit. */
    inherits: z.string().optional(),
  }),
  /** The worker has begun to plan. */
  planning: z.object({}),
  /** The plan is made. Each step has the reason why it was chosen. */
  planned: PlanReport,
  /** The worker has begun to execute the steps. */
  executing: z.object({}),
  /** An attempt at a step has begun. */
  began: AttemptRef,
  /** An attempt has ended. With `nextSkill`, the next step has also begun. */
  attempted: AttemptReport,
  /** The worker has begun to judge the result. */
  reflecting: z.object({}),
  /** The result has been judged against the goal. */
  reflected: ReflectionReport,
  /** The run's memories are stored, and the blueprint has recorded the run. */
  persisted: z.object({ memories: MemoryIds, provenance: Provenance }),
  /** The run has ended, with its outcome. */
  terminated: z.object({
    /** The run was in this phase when it ended. */
    from: Phase,
    outcome: RunOutcome,
    error: RunError.optional(),
    /** This is present if the run was cancelled, and the caller said why. */
    reason: z.string().optional(),
    /** This is the working memory that a persistent run passes on, as JSON text. */
    working: TextOrBlob.optional(),
    /** This is what a workflow returned, or the output of a blueprint's last step, as JSON text. */
    output: z.string().optional(),
    /** This is the interrupted attempt. It is present if the run was cancelled while an attempt was under way. */
    cutShort: OpenAttempt.optional(),
  }),
  /** A model was called. */
  called: ModelCallReport.extend({ phase: Phase }),
  /** Something went wrong that does not change the outcome. */
  warned: z.object({ message: Text.describe('What went wrong, for people to read') }),
  /** The run waits for a person. This ends the lease. */
  asked: Question,
  /** A person let the waiting step run. */
  approved: AnswerData,
  /** A person failed the waiting step. */
  rejected: AnswerData,
  /** A worker took the lease. This event's id is the lease's id. */
  claimed: z.object({ worker: z.string(), ttlMs: intBetween(1, 3_600_000), via: RequestChannel }),
  /** The lease ended, and the run waits for another worker. `cutShort` is the attempt that was interrupted. */
  requeued: z.object({
    /**
     * This code says why the lease ended.
     * - `report`: The worker gave up the lease, perhaps during an attempt.
     * - `between_steps`: The worker is stopping, and gave up the lease between two attempts.
     * - `agent_held`: The run's agent is paused, or is ordered to pause or stop, so its runs are on hold.
     * - `throttled`: Another run took the last place of the run's throttle, just as this run was claimed.
     * - `lease_expired`: The worker fell silent.
     * - `restored`: A restore voided the lease.
     */
    trigger: z.string(),
    /** This is the interrupted attempt. It is present if an attempt was under way when the lease ended. */
    cutShort: OpenAttempt.optional(),
  }),
  ...workflowEvents,
  /** The tombstone. */
  deleted: z.object({ outcome: RunOutcome }),
  /** The events before the tombstone have been erased. */
  erased: z.object({}),
};

export type RunChange = ChangeOf<typeof events>;
export type RunDecision = Decision<RunChange>;
/** The name of a run's event, such as `attempted`. */
export type RunEventName = RunChange['name'];
/** The `data` of a run's event of this name. */
export type RunData<Name extends RunEventName> = Extract<RunChange, { name: Name }>['data'];
