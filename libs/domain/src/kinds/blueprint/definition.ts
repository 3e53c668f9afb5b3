// The schema of a blueprint: the document that describes a run, with its goal, its skills and its steps.
// The descriptions are shown in editors, through `docs/blueprint.schema.json`.
import { z } from 'zod';
import { BudgetUsd, intBetween, Id, jsonBytes, Key, LIMITS, boundedList, boundedMap, Text } from '../../core/index.js';
import { findReferenceProblems, findSkillReferenceProblems, type BlueprintProblem } from './references.js';
import { LocalSkill, ProgramFields, PublishedSkill } from './skills.js';
import { orderSteps } from './step-order.js';
import { Concurrency, isPlainStep, Step } from './step.js';

export const BLUEPRINT_LIMITS = {
  /** @limit runs A blueprint, as JSON. */
  bytes: 256 * 1024,
  /** @limit runs A blueprint's steps. */
  steps: 2000,
  /** @limit runs The steps of a plan that a model makes. */
  plannedSteps: 100,
  /** @limit runs A blueprint's skills. */
  skills: 256,
} as const;

export const Goal = Text.regex(/\S/, 'must not be empty');

/** The limits of one run. A run that exceeds a limit fails. */
export const Budget = z
  .strictObject({
    tokens: intBetween(1, 1e12).describe('The limit on the tokens of all model calls. A million unless given'),
    usd: BudgetUsd.describe('A hard cap on the cost of all model calls, in dollars'),
    steps: intBetween(1, 1e6).describe('The limit on the number of steps that run'),
    timeMs: intBetween(1, 1e12).describe('The limit on time at work, without waits for a worker or a person'),
  })
  .partial();
export type Budget = z.infer<typeof Budget>;

/** A condition on a step's output that must hold for the run's goal to count as met. */
const ExpectationRule = z.strictObject({
  step: Key.describe('The step whose output is judged. With nothing else, it must not be empty'),
  contains: Text.optional(),
  excludes: Text.optional(),
  equals: Text.optional(),
});
export type ExpectationRule = z.infer<typeof ExpectationRule>;

const BlueprintFields = z.strictObject({
  id: Id.describe("The blueprint's id in the registry"),
  goal: Goal.describe('What a run of the blueprint is for'),
  description: Text.optional(),
  agent: Id.optional().describe("The agent that runs it, and keeps its memories. The blueprint's id unless given"),
  context: z
    .record(z.string(), z.unknown())
    .optional()
    .describe('Values for ${{ context.NAME }}, which a run may replace'),
  secrets: ProgramFields.secrets,
  skills: boundedMap(Key, PublishedSkill, BLUEPRINT_LIMITS.skills)
    .optional()
    .describe('A skill with no command or prompt is supplied by the worker'),
  steps: boundedList(Step, BLUEPRINT_LIMITS.steps)
    .min(1, 'must have a step')
    .optional()
    .describe('Without steps, a model makes the plan'),
  concurrency: Concurrency.optional().describe(
    'How many steps run at once, among those that are ready. 1 unless given',
  ),
  onFailure: boundedList(Step, LIMITS.mapEntries)
    .optional()
    .describe('Steps that run if the run has failed. They may refer to ${{ error.message }} and ${{ error.step }}'),
  hooks: z
    .strictObject({ before: Key.optional(), after: Key.optional() })
    .optional()
    .describe('Skills that run around each attempt of each step'),
  budget: Budget.optional(),
  reflect: z
    .strictObject({
      by: z.enum(['rules', 'model']).optional().describe('Whether a model judges too. Only rules unless given'),
      expect: boundedList(ExpectationRule, LIMITS.mapEntries)
        .optional()
        .describe('What must hold for the goal to be met'),
    })
    .optional(),
  remember: boundedMap(Key, z.string(), LIMITS.mapEntries)
    .optional()
    .describe('What a run that succeeds keeps for later runs, as ${{ memory.NAME }}'),
  asTyped: z
    .record(z.string(), z.unknown())
    .optional()
    .describe(
      'Filled in when a file is read: the spelling of numbers such as 3.10, in their places in context and steps',
    ),
});

/** A blueprint as the API takes it, with no command lines. */
export const Blueprint = BlueprintFields.superRefine(checkBlueprint);
export type Blueprint = z.infer<typeof Blueprint>;

export const LocalBlueprintFields = BlueprintFields.extend({
  skills: boundedMap(Key, LocalSkill, BLUEPRINT_LIMITS.skills)
    .optional()
    .describe('A skill with no command or prompt is supplied by the worker'),
});

/** A blueprint as `wakeline run` reads it from a file. Its skills may have command lines. */
export const LocalBlueprint = LocalBlueprintFields.superRefine(checkBlueprint);
export type LocalBlueprint = z.infer<typeof LocalBlueprintFields>;

/** A worker's skills file, which supplies the programs and prompts that published blueprints only name. */
export const SkillsFile = z
  .strictObject({ skills: boundedMap(Key, LocalSkill, BLUEPRINT_LIMITS.skills) })
  .superRefine(({ skills }, context) => {
    for (const [name, skill] of Object.entries(skills)) {
      const path = ['skills', name];
      const problems = findSkillReferenceProblems(skill, path, undefined);
      if (!skill.command && !skill.prompt) problems.push({ path, message: 'must have a command or a prompt' });
      for (const problem of problems) context.addIssue({ code: 'custom', ...problem });
    }
  });

/** The steps that the blueprint itself names, with those of `onFailure`. */
export function allStepsOf({ steps = [], onFailure = [] }: Pick<Blueprint, 'steps' | 'onFailure'>): Step[] {
  return [...steps, ...onFailure];
}

/** Whether a worker must do more than use the steps' skills one after another. */
export function needsControlFlow({ steps = [], skills = {}, concurrency = 1, onFailure }: Blueprint): boolean {
  const hasSchema = Object.values(skills).some(({ schema }) => schema);
  return concurrency > 1 || onFailure !== undefined || hasSchema || !steps.every(isPlainStep);
}

function checkBlueprint(blueprint: LocalBlueprint, context: z.RefinementCtx): void {
  for (const problem of findBlueprintProblems(blueprint)) context.addIssue({ code: 'custom', ...problem });
}

/**
 * Finds the mistakes that no single field shows: the total size, and how steps, skills and rules refer to each other.
 */
function findBlueprintProblems(blueprint: LocalBlueprint): BlueprintProblem[] {
  const { steps, onFailure = [], remember, reflect } = blueprint;
  if (jsonBytes(blueprint) > BLUEPRINT_LIMITS.bytes) {
    return [{ path: [], message: `must be at most ${BLUEPRINT_LIMITS.bytes / 1024} KiB as JSON` }];
  }
  // The schema of `steps` has reported a list that is too long, and such a list is not examined further.
  if (steps && steps.length > BLUEPRINT_LIMITS.steps) return [];

  const skills = new Map(Object.entries(blueprint.skills ?? {}));
  if (!steps && skills.size === 0) {
    return [{ path: ['steps'], message: 'is required, unless there are skills for a model to choose among' }];
  }

  // With no steps a model makes the plan, so any step id may turn out to exist.
  const stepIds = steps && new Set(steps.map(({ id }) => id));
  const allStepIds = stepIds && new Set([...stepIds, ...onFailure.map(({ id }) => id)]);
  return [
    ...[...skills].flatMap(([name, skill]) => findSkillReferenceProblems(skill, ['skills', name], allStepIds)),
    ...orderSteps(steps ?? [], (name) => skills.get(name)).problems,
    ...orderSteps(onFailure, (name) => skills.get(name), { field: 'onFailure', earlierIds: stepIds }).problems,
    ...(stepIds ? findRulesForUnknownSteps(reflect?.expect ?? [], stepIds) : []),
    ...findReferenceProblems(remember, ['remember'], stepIds),
  ];
}

function findRulesForUnknownSteps(rules: ExpectationRule[], stepIds: Set<string>): BlueprintProblem[] {
  return rules.flatMap(({ step }, index) =>
    stepIds.has(step) ? [] : { path: ['reflect', 'expect', index, 'step'], message: 'names no step' },
  );
}
