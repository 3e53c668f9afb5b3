// The public types with which an application gives a worker its skills and hooks.
import type { LocalSkill, StepPolicy } from '@wakeline/domain';

/**
 * Something that a step of a run can use: a function, a program (`{ command }`) or a prompt (`{ prompt }`). A
 * blueprint's steps name the skills that the worker was given.
 *
 * @example
 * const skills: Record<string, Skill> = {
 *   commits: { command: ['git', 'log', '--oneline', '-20'] },
 *   summarize: { prompt: 'Write release notes from these commits:' },
 *   countWords: (text: string) => text.split(' ').length,
 * };
 */
export type Skill = SkillFunction | FunctionSkill | LocalSkill;

/**
 * A skill that is your own function. It gets the step's input, and returns the step's output: text, or anything that
 * JSON can hold. It may be async. If it throws, the attempt fails.
 *
 * After a crash the function may run again for the same step, so pass `idempotencyKey` to anything that must happen
 * only once. Heed `signal` too, because a retry doesn't wait for an attempt that has timed out.
 *
 * @example
 * const charge: SkillFunction = (invoice, { idempotencyKey, signal }) =>
 *   payments.charge(invoice, { idempotencyKey, signal });
 */
// eslint-disable-next-line @typescript-eslint/no-explicit-any -- a skill declares its own input's type
export type SkillFunction = (input: any, context: SkillContext) => unknown;

/**
 * A function with the settings that other skills can have. Its `retries`, `backoffMs`, `timeoutMs` and `onFailure` are
 * defaults for the steps that use it. No step or blueprint can lift its `approval`.
 *
 * @example
 * const deploy: FunctionSkill = {
 *   run: (version, { secrets, signal }) => cluster.deploy(version, { token: secrets.DEPLOY_TOKEN, signal }),
 *   secrets: ['DEPLOY_TOKEN'],
 *   approval: true,
 * };
 */
export interface FunctionSkill extends StepPolicy {
  /** The function that does the work. */
  run: SkillFunction;
  /** What the skill does, for a model that plans a run. */
  description?: string | undefined;
  /**
   * The names of the secrets that the function gets in `context.secrets`. Each comes from the file of that name in the
   * worker's `secretsDir`, or else from its environment. Their values become `[secret]` in outputs and errors.
   */
  secrets?: string[] | undefined;
}

/** The second argument of a skill's function and of a hook: what it may know of its run, and a way to ask a model. */
export interface SkillContext {
  /**
   * The run's id, the id of the release or change that the run is part of (`rcId`), and the id of its agent. A run that
   * a schedule started also has the time that it was scheduled for.
   */
  run: { id: string; rcId: string; agent: string; scheduledAt?: string };
  /** What the run is meant to achieve. */
  goal: string;
  /** The id of this step. In a loop, a `#` and the item's number follow it. */
  step: string;
  /**
   * The number of this attempt at the step, from 1. An attempt that a crash interrupted runs again under its number.
   */
  attempt: number;
  /**
   * A key that is the same in every attempt at this step, on every worker. Give it to whatever must not happen twice.
   */
  idempotencyKey: string;
  /**
   * Aborts on a cancel, a timeout, the end of the time budget, or another worker's takeover, and when the attempt ends.
   */
  signal: AbortSignal;
  /** The values that the run was started with, over those of the blueprint's `context`. */
  context: Readonly<Record<string, unknown>>;
  /** The results of the steps that have ended so far, by step id. */
  steps: Readonly<Record<string, StepResult>>;
  /** The working memory: the last output of each step, by step id, in this run or in the persistent runs before it. */
  working: Readonly<Record<string, unknown>>;
  /** The texts of the agent's memories that were recalled for this run. */
  memories: readonly string[];
  /** The values of the secrets that the skill names, by name. */
  secrets: Readonly<Record<string, string>>;
  /** The note of the person who approved this step, if there was one. */
  note: string | undefined;
  /**
   * Sends a prompt to the model of the worker's pool, and returns the reply. The call counts against the run's budget,
   * and is recorded. If the attempt runs again after a crash, the same prompt gets the recorded reply.
   *
   * @example
   * const title = await ask(`Give this a title: ${text}`, { system: 'Answer in five words' });
   */
  ask: (prompt: string, options?: { system?: string | undefined }) => Promise<string>;
}

/** How a step, or one attempt at it, ended. */
export interface StepResult {
  /** A run continues past a failed step only if the step has `onFailure: continue`. A step's `if` can skip it. */
  status: 'succeeded' | 'failed' | 'skipped';
  /** The skill's output, as text or as parsed JSON. It is null if there was none. */
  output: unknown;
  /** The error's message, if the step failed. */
  error?: string | undefined;
}

/**
 * Your functions that a worker calls around each attempt at a step, in every run. They may be async. After a crash,
 * they may be called again for the same attempt.
 *
 * @example
 * const hooks: SkillHooks = { after: ({ step, status }, { run }) => console.log(run.id, step, status) };
 */
export interface SkillHooks {
  /** Runs before the skill. If it throws, the attempt fails, and the skill does not run. */
  before?: ((call: SkillCall, context: SkillContext) => unknown) | undefined;
  /** Runs once the attempt is recorded. If it throws, the run gets a warning, and continues. */
  after?: ((call: SkillCall, context: SkillContext) => unknown) | undefined;
}

/** A hook's first argument, which describes the attempt. Only the `after` hook gets `status`, `output` and `error`. */
export interface SkillCall extends Partial<StepResult> {
  /** The id of the step. */
  step: string;
  /** The name of the skill that the step uses. */
  skill: string;
  /** The number of the attempt, from 1. */
  attempt: number;
  /** The step's input, with its references filled in. */
  input: unknown;
}
