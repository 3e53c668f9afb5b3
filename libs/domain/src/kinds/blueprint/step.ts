// The schema of a blueprint's step. A step uses a skill, sleeps, waits for a signal, runs a child, or only asks a person.
import { z } from 'zod';
import {
  boundedList,
  durationBetween,
  Id,
  intBetween,
  isObject,
  Key,
  LIMITS,
  Name,
  Text,
  fieldReporterOf,
} from '../../core/index.js';
import { ThrottleRule } from '../throttle/rule.js';
import { conditionProblemOf, referencesOfCondition } from './conditions.js';
import { ApprovalQuestion, JsonSchema, StepPolicy } from './skills.js';

/** @limit runs The steps of a blueprint, or the items of a loop, that run at once. */
const MAX_CONCURRENCY = 100;

export const Concurrency = intBetween(1, MAX_CONCURRENCY);
export const WaitDuration = durationBetween(0, '3660d');

/** The fields that say what a step does. A step has at most one of them. */
const ACTIONS = ['skill', 'sleep', 'waitFor', 'run'] as const;
/** The fields whose numbers keep the spelling that was typed, such as `3.10`. */
export const STEP_FIELDS_WITH_SPELLINGS = ['input', 'forEach', 'run'] as const;
const SKILL_ONLY_FIELDS = ['input', 'retries', 'backoffMs', 'timeoutMs'] as const;

const Condition = z.union([z.boolean(), Text], 'must be a condition').superRefine((condition, context) => {
  const problem = conditionProblemOf(condition);
  if (problem) context.addIssue(problem);
});

const Approval = z.strictObject({
  question: ApprovalQuestion.describe('What the person is asked. It may hold references'),
  schema: JsonSchema.optional().describe('The JSON Schema of the answer'),
  approvers: boundedList(Name, LIMITS.mapEntries).min(1).optional().describe('The only owners who may answer'),
  timeout: WaitDuration.optional().describe('How long to wait for the answer, such as 1d'),
});
export type Approval = z.infer<typeof Approval>;

const Child = z
  .strictObject({
    blueprint: Id.optional().describe('The id of a published blueprint'),
    context: z.record(z.string(), z.unknown()).optional().describe("The blueprint's context. It may hold references"),
    workflow: Id.optional().describe('The name of a workflow, in place of a blueprint'),
    input: z.unknown().optional().describe("The workflow's input. It may hold references"),
    throttle: ThrottleRule.optional().describe('Limits on all runs with one key'),
  })
  .superRefine(({ blueprint, context, workflow, input }, validation) => {
    const report = fieldReporterOf(validation);

    if (!blueprint && !workflow) report('blueprint', 'or workflow is required');
    if (blueprint && workflow) report('workflow', "can't be beside blueprint");
    if (blueprint && input !== undefined) report('input', 'is only for a workflow; a blueprint takes context');
    if (workflow && context) report('context', 'is only for a blueprint; a workflow takes input');
  });

/** For a union whose last option is an object. An object is told what is wrong with it, and any other value the rule. */
function describeMismatch(rule: string): z.core.$ZodErrorMap<z.core.$ZodIssueInvalidUnion> {
  return ({ input, errors }) => {
    if (!isObject(input)) return rule;
    const problems = errors.at(-1)?.map(({ path, message }) => `${path.join('.') || 'it'} ${message}`);
    return `is not valid: ${problems?.join(', and ')}`;
  };
}

const StepFields = z.strictObject({
  id: Key.describe('The name by which later steps refer to its output'),
  skill: Key.optional().describe('The skill that the step uses'),
  input: z.unknown().optional().describe('Any value. Its texts may hold references, as in ${{ steps.read.output }}'),
  needs: boundedList(Key, LIMITS.mapEntries)
    .optional()
    .describe('Steps that must come first, besides the steps that it refers to'),
  ...StepPolicy.shape,
  approval: z
    .union([z.boolean(), ApprovalQuestion, Approval], {
      error: describeMismatch('must be true, false, a question, or an object with a question'),
    })
    .optional()
    .describe('Wait for a person first: true, a question, or a question with a schema, approvers or a timeout'),
  if: Condition.optional().describe("Skip the step unless this holds, as in ${{ steps.test.status == 'failed' }}"),
  forEach: z
    .union([z.array(z.unknown()), z.string()], 'must be a list, or a reference to one')
    .optional()
    .describe('Do the step once for each item of this list, as ${{ item }}'),
  concurrency: Concurrency.optional().describe('How many items of forEach run at once. 1 unless given'),
  sleep: WaitDuration.optional().describe('Wait this long, such as 10m, in place of a skill'),
  waitFor: z
    .strictObject({
      signal: Name.describe("The signal's name"),
      timeout: WaitDuration.optional().describe('How long to wait, such as 1d'),
    })
    .optional()
    .describe("Wait for a signal, in place of a skill. The signal's value is the output"),
  run: z
    .union([Id, Child], {
      error: describeMismatch("must be a blueprint's id, or an object with a blueprint or a workflow"),
    })
    .optional()
    .describe("Run a child, in place of a skill. The child's output is the output"),
});
export type Step = z.infer<typeof StepFields>;
export const Step = StepFields.superRefine(checkStep);

/** A step that uses a skill. */
export type SkillStep = Step & { skill: string };

export function usesSkill(step: Step): step is SkillStep {
  return step.skill !== undefined;
}

/** The skill's name, or else the field that says what the step does. The plan and the trace show it as `skill`. */
export function actionOf(step: Step): string {
  return step.skill ?? ACTIONS.find((field) => step[field] !== undefined) ?? 'approval';
}

export function isOnlyApproval(step: Step): boolean {
  return ACTIONS.every((field) => step[field] === undefined);
}

/** Whether the step does nothing but use a skill once, perhaps after a plain approval. */
export function isPlainStep(step: Step): step is SkillStep {
  return usesSkill(step) && step.if === undefined && step.forEach === undefined && typeof step.approval !== 'object';
}

/** The question of a step that has no skill, or of a step whose `approval` is an object. */
export function approvalWaitOf({ id, skill, approval }: Step): Approval | undefined {
  if (typeof approval === 'object') return approval;
  if (skill !== undefined || !approval) return undefined;
  return { question: approval === true ? `May it go on with ${id}?` : approval };
}

/** The fields of a step whose texts may hold references. */
export function stepTemplatesOf(step: Step): Record<string, unknown> {
  const { input, forEach, run } = step;
  const approval = { question: approvalWaitOf(step)?.question };
  return { input, if: referencesOfCondition(step.if), forEach, run, approval };
}

function checkStep(step: Step, context: z.RefinementCtx): void {
  const report = fieldReporterOf(context);

  const [action, secondAction] = ACTIONS.filter((field) => step[field] !== undefined);
  if (!action && !step.approval) return report('skill', 'is required, unless there is sleep, waitFor, run or approval');
  if (secondAction) report(secondAction, `can't be beside ${action}; make two steps`);
  if (step.concurrency && step.forEach === undefined) report('concurrency', 'is only for a step with forEach');
  if (action === 'skill') return;

  for (const field of SKILL_ONLY_FIELDS) {
    if (step[field] !== undefined) report(field, 'is only for a step with a skill');
  }
  if (step.onFailure === 'escalate') report('onFailure', 'can be escalate only for a step with a skill');
}
