import { z } from 'zod';
import { between, Id, jsonBytes, Key, LIMITS, list, mapOf, Text, Variable } from '../../core/index.js';
import { flawsIn, orderSteps, templatesOf, type Flaw } from './steps.js';

export const BLUEPRINT_LIMITS = { bytes: 256 * 1024, steps: 2000, plannedSteps: 100, skills: 256 } as const;

export const Goal = Text.regex(/\S/, 'must not be empty');

/** A skill's are the defaults of its steps. */
export const Policy = z
  .strictObject({
    retries: between(0, 100).describe('How often to try again after a failure. 0 unless given'),
    backoffMs: between(0, 3_600_000).describe('The wait before the first retry, which then doubles. 500 unless given'),
    timeoutMs: between(1, 86_400_000).describe('The most time for one attempt. 10 minutes unless given'),
    approval: z
      .union([z.boolean(), Goal], 'must be true, false, or a question')
      .describe('Wait for a person first: true, or the question to ask'),
    onFailure: z
      .enum(['fail', 'escalate', 'continue'])
      .describe('After the last retry: fail the run, ask a person, or go on. The first unless given'),
  })
  .partial();
export type Policy = z.infer<typeof Policy>;

export const Step = z.strictObject({
  id: Key.describe('Later steps name its output by this'),
  skill: Key.describe('What it runs'),
  input: z.unknown().optional().describe('Any value. Its texts may hold references, as in ${{ steps.read.output }}'),
  needs: list(Key, LIMITS.mapEntries)
    .optional()
    .describe('Steps that must come first, besides those that it refers to'),
  ...Policy.shape,
});
export type Step = z.infer<typeof Step>;

export const Budget = z
  .strictObject({
    tokens: between(1, 1e12).describe('Of all its model calls. A million unless given'),
    steps: between(1, 1e6).describe('The most steps that it runs'),
    timeMs: between(1, 1e12).describe('Time at work, without waits for a worker or a person'),
  })
  .partial();
export type Budget = z.infer<typeof Budget>;

const Described = z.strictObject({
  description: Text.optional().describe('What it does, for a model that plans'),
  output: z
    .enum(['text', 'json'])
    .optional()
    .describe('How to read what a program or a model gives. Text unless given'),
  ...Policy.shape,
});

const PromptFields = {
  prompt: z
    .string()
    .regex(/\S/, 'must not be empty')
    .optional()
    .describe("Ask the model this. ${{ input }} is the step's"),
  system: z.string().optional().describe('The system instruction for that prompt'),
};

const ProgramFields = {
  command: z
    .array(z.string().regex(/^[^\0]*$/, 'must hold no NUL'), 'must be a list, such as [git, log]: no shell reads it')
    .min(1, 'must name a program')
    .refine(([program = 'x']) => /\S/.test(program) && !program.includes('${{'), "must begin with a program's name")
    .optional()
    .describe('A program and its arguments. No shell reads them'),
  cwd: z.string().optional().describe("The program's folder. The worker's own unless given"),
  env: mapOf(Variable, z.string(), LIMITS.mapEntries).optional().describe('More variables for the program'),
  secrets: list(Variable, LIMITS.mapEntries).optional().describe('Variables that it needs, which no record may show'),
  allowOptions: z.boolean().optional().describe('Let a reference give an argument that begins with "-"'),
};

/** A skill in a file: in a worker's own configuration, or in a blueprint that `wakeline run` reads. */
export const LocalSkill = Described.extend({ ...PromptFields, ...ProgramFields }).superRefine((skill, context) => {
  const stray = (field: string, message: string): void => context.addIssue({ code: 'custom', path: [field], message });
  if (skill.command && skill.prompt) stray('prompt', "can't be beside command; make two skills");
  if (skill.system && !skill.prompt) stray('system', 'is only for a skill with a prompt');
  for (const field of Object.keys(ProgramFields))
    if (!skill.command && field in skill) stray(field, 'is only for a skill with a command');
});
export type LocalSkill = z.infer<typeof LocalSkill>;

const SharedSkill = Described.extend({
  ...PromptFields,
  command: z
    .never("can't be published: name the program in the worker's skills file, or use `wakeline run FILE`")
    .optional(),
});

const Rule = z.strictObject({
  step: Key.describe('The step whose output is judged. With nothing else, it must not be empty'),
  contains: Text.optional(),
  excludes: Text.optional(),
  equals: Text.optional(),
});
export type Rule = z.infer<typeof Rule>;

const Outline = z.strictObject({
  id: Id.describe('Its name in the registry'),
  goal: Goal.describe('What a run of it is for'),
  description: Text.optional(),
  agent: Id.optional().describe("The agent that runs it, and keeps its memories. The blueprint's id unless given"),
  context: z
    .record(z.string(), z.unknown())
    .optional()
    .describe('Values for ${{ context.NAME }}, which a run may replace'),
  secrets: ProgramFields.secrets,
  skills: mapOf(Key, SharedSkill, BLUEPRINT_LIMITS.skills)
    .optional()
    .describe('One with no command or prompt is left to the worker'),
  steps: list(Step, BLUEPRINT_LIMITS.steps)
    .min(1, 'must have a step')
    .optional()
    .describe('Without them, a model plans'),
  hooks: z
    .strictObject({ before: Key.optional(), after: Key.optional() })
    .optional()
    .describe('Skills that run around each attempt of each step'),
  budget: Budget.optional(),
  reflect: z
    .strictObject({
      by: z.enum(['rules', 'model']).optional().describe('Whether a model judges too. Only rules unless given'),
      expect: list(Rule, LIMITS.mapEntries).optional().describe('What must hold for the goal to be met'),
    })
    .optional(),
  remember: mapOf(Key, z.string(), LIMITS.mapEntries)
    .optional()
    .describe('What a run that succeeds keeps for later ones, as ${{ memory.NAME }}'),
  asTyped: z
    .record(z.string(), z.unknown())
    .optional()
    .describe('Made when a file is read: the spelling of numbers such as 3.10, in their places in context and steps'),
});

/** A blueprint as the API takes it, with no command lines. */
export const Blueprint = Outline.superRefine(check);
export type Blueprint = z.infer<typeof Blueprint>;

const FileOutline = Outline.extend({
  skills: mapOf(Key, LocalSkill, BLUEPRINT_LIMITS.skills)
    .optional()
    .describe('One with no command or prompt is left to the worker'),
});

/** A blueprint as a file may have it. */
export const LocalBlueprint = FileOutline.superRefine(check);
export type LocalBlueprint = z.infer<typeof FileOutline>;

export const SkillsFile = z
  .strictObject({ skills: mapOf(Key, LocalSkill, BLUEPRINT_LIMITS.skills) })
  .superRefine(({ skills }, context) => {
    for (const [name, skill] of Object.entries(skills)) {
      const path = ['skills', name];
      const flaws = flawsIn(templatesOf(skill), path, undefined, true);
      if (!skill.command && !skill.prompt) flaws.push({ path, message: 'must have a command or a prompt' });
      for (const flaw of flaws) context.addIssue({ code: 'custom', ...flaw });
    }
  });

function check(blueprint: LocalBlueprint, context: z.RefinementCtx): void {
  for (const flaw of flawsOf(blueprint)) context.addIssue({ code: 'custom', ...flaw });
}

function flawsOf(blueprint: LocalBlueprint): Flaw[] {
  const { steps, remember, reflect } = blueprint;
  if (jsonBytes(blueprint) > BLUEPRINT_LIMITS.bytes)
    return [{ path: [], message: `must be at most ${BLUEPRINT_LIMITS.bytes >> 10} KiB as JSON` }];
  if (steps && steps.length > BLUEPRINT_LIMITS.steps) return [];
  const skills = new Map(Object.entries(blueprint.skills ?? {}));
  if (!steps && skills.size === 0)
    return [{ path: ['steps'], message: 'is required, unless there are skills for a model to choose among' }];
  const ids = steps && new Set(steps.map(({ id }) => id));
  return [
    ...[...skills].flatMap(([name, skill]) => flawsIn(templatesOf(skill), ['skills', name], ids, true)),
    ...orderSteps(steps ?? [], (name) => skills.get(name)).flaws,
    ...(reflect?.expect ?? []).flatMap(({ step }, at) =>
      !ids || ids.has(step) ? [] : { path: ['reflect', 'expect', at, 'step'], message: 'names no step' },
    ),
    ...flawsIn(remember, ['remember'], ids),
  ];
}

/** Parts a file's blueprint into what may be published, and the programs that stay with its own worker. */
export function splitPrograms(blueprint: LocalBlueprint): { shared: Blueprint; programs: Record<string, LocalSkill> } {
  const all = Object.entries(blueprint.skills ?? {});
  const shared = all.map(
    ([name, skill]) => [name, Object.entries(skill).filter(([key]) => !(key in ProgramFields))] as const,
  );
  const programs = all
    .filter(([, { command }]) => command)
    .map(
      ([name, skill]) =>
        [name, { ...skill, secrets: [...(blueprint.secrets ?? []), ...(skill.secrets ?? [])] }] as [string, LocalSkill],
    );
  const skills =
    blueprint.skills && Object.fromEntries(shared.map(([name, fields]) => [name, Object.fromEntries(fields)]));
  return { shared: { ...blueprint, skills }, programs: Object.fromEntries(programs) };
}

/** For editors. A field whose name begins with `x-` is passed over, which gives anchors a place. */
export function blueprintSchema(): object {
  const { $schema, properties, ...schema } = z.toJSONSchema(FileOutline, { io: 'input', target: 'draft-7' });
  // An unquoted -20 among a program's arguments is read as it was written.
  const text = JSON.stringify({ $schema: { type: 'string' }, ...properties });
  const scalar = { type: ['string', 'number', 'boolean'] };
  const relaxed: unknown = JSON.parse(text, (key, value: { items?: unknown }) => {
    if (key === 'env') return { ...value, additionalProperties: scalar };
    if (key === 'command') return { ...value, items: scalar };
    return ['contains', 'excludes', 'equals'].includes(key) ? { ...value, ...scalar } : value;
  });
  return { $schema, title: 'Wakeline blueprint', ...schema, properties: relaxed, patternProperties: { '^x-': {} } };
}
