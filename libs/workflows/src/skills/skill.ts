import { type LocalSkill, type Policy } from '@wakeline/domain';

export interface StepResult {
  status: 'succeeded' | 'failed';
  output: unknown;
  error?: string | undefined;
}

export interface SkillContext {
  run: { id: string; rcId: string; agent: string };
  goal: string;
  step: string;
  attempt: number;
  /** The same in every attempt at this step, on every worker. Give it to whatever must not happen twice. */
  idempotencyKey: string;
  /** Aborts on a cancel, a timeout, the end of the time budget, and when another worker takes over. */
  signal: AbortSignal;
  context: Readonly<Record<string, unknown>>;
  /** The steps so far, by id. */
  steps: Readonly<Record<string, StepResult>>;
  /** The last output of each step, in this run or in the persistent ones before it. */
  working: Readonly<Record<string, unknown>>;
  /** The texts of the memories that were recalled. */
  memories: readonly string[];
  /** The secrets that the skill names. */
  secrets: Readonly<Record<string, string>>;
  /** What the person who approved this step said. */
  note: string | undefined;
  /** Asks the pool's model. The call is recorded, and is not made again after a crash. */
  ask: (prompt: string, options?: { system?: string | undefined }) => Promise<string>;
}

/** It returns text, or anything that JSON can hold. */
// eslint-disable-next-line @typescript-eslint/no-explicit-any -- a skill declares its own input's type
export type SkillFunction = (input: any, context: SkillContext) => unknown;

export interface FunctionSkill extends Policy {
  run: SkillFunction;
  description?: string | undefined;
  secrets?: string[] | undefined;
}

/** A function, a program or a prompt. */
export type Skill = SkillFunction | FunctionSkill | LocalSkill;

/** What a hook is told of an attempt. */
export interface SkillCall extends Partial<StepResult> {
  step: string;
  skill: string;
  attempt: number;
  input: unknown;
}

export interface SkillHooks {
  /** If it throws, the attempt fails, and the skill does not run. */
  before?: ((call: SkillCall, context: SkillContext) => unknown) | undefined;
  /** It runs once the attempt is in the log. If it throws, the run gets a warning. */
  after?: ((call: SkillCall, context: SkillContext) => unknown) | undefined;
}

/** Why a part of a run failed. */
export class RunFailure extends Error {
  constructor(
    readonly reason: string,
    message: string,
    /** What a program had written by then. */
    readonly output?: string,
  ) {
    super(message);
  }
}

/** A skill throws it to have its run wait for a person, who can have the step tried again. */
export class Escalation extends RunFailure {
  override readonly name = 'Escalation';

  constructor(message: string) {
    super('escalated', message);
  }
}
