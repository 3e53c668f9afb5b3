// The schemas of skills. A skill is a program, a prompt or a worker's function that a blueprint's step can use.
import { z } from 'zod';
import {
  intBetween,
  LIMITS,
  boundedList,
  boundedMap,
  messageOf,
  Text,
  EnvVariableName,
  fieldReporterOf,
} from '../../core/index.js';
import { answerSchemaOf, MAX_SCHEMA_CHARS } from './answer-schema.js';

export const ApprovalQuestion = Text.regex(/\S/, 'must not be empty');

export const JsonSchema = z.record(z.string(), z.unknown()).superRefine((schema, context) => {
  const json = JSON.stringify(schema);
  if (json.length > MAX_SCHEMA_CHARS) return context.addIssue(`must be at most ${MAX_SCHEMA_CHARS / 1024} KiB as JSON`);
  try {
    answerSchemaOf(json);
  } catch (error) {
    context.addIssue(`can't be used as a JSON Schema: ${messageOf(error)}`);
  }
});

/** How a step is attempted. A skill can have these fields too, as the defaults for the steps that use the skill. */
export const StepPolicy = z
  .strictObject({
    retries: intBetween(0, 100).describe('How often to try again after a failure. 0 unless given'),
    backoffMs: intBetween(0, 3_600_000).describe(
      'The wait before the first retry, which then doubles. 500 unless given',
    ),
    timeoutMs: intBetween(1, 86_400_000).describe('The time limit of one attempt. 10 minutes unless given'),
    approval: z
      .union([z.boolean(), ApprovalQuestion], 'must be true, false, or a question')
      .describe('Wait for a person first: true, or the question to ask'),
    onFailure: z
      .enum(['fail', 'escalate', 'continue'])
      .describe('After the last retry: fail the run, ask a person, or continue. The default is fail'),
  })
  .partial();
export type StepPolicy = z.infer<typeof StepPolicy>;

const CommonSkillFields = z.strictObject({
  description: Text.optional().describe('What the skill does, for a model that plans'),
  output: z
    .enum(['text', 'json'])
    .optional()
    .describe('How to read what a program or a model gives. Text unless given'),
  ...StepPolicy.shape,
});

const PromptFields = {
  prompt: z
    .string()
    .regex(/\S/, 'must not be empty')
    .optional()
    .describe("Ask the model this. ${{ input }} is the step's input"),
  system: z.string().optional().describe('The system instruction for that prompt'),
  schema: JsonSchema.optional().describe("The JSON Schema that the model's reply must fit. The output is then JSON"),
};

/** A program's name must be fixed text, with no reference in it. An empty list is reported by another check. */
function beginsWithProgramName([program]: string[]): boolean {
  return program === undefined || (/\S/.test(program) && !program.includes('${{'));
}

/** The fields that only a skill with a command line has. */
export const ProgramFields = {
  command: z
    .array(z.string().regex(/^[^\0]*$/, 'must hold no NUL'), 'must be a list, such as [git, log]: no shell reads it')
    .min(1, 'must name a program')
    .refine(beginsWithProgramName, "must begin with a program's name")
    .optional()
    .describe('A program and its arguments. No shell reads them'),
  cwd: z.string().optional().describe("The program's folder. The worker's own unless given"),
  env: boundedMap(EnvVariableName, z.string(), LIMITS.mapEntries).optional().describe('More variables for the program'),
  secrets: boundedList(EnvVariableName, LIMITS.mapEntries)
    .optional()
    .describe('Variables that a program needs, whose values no record may show'),
  allowOptions: z.boolean().optional().describe('Let a reference give an argument that begins with "-"'),
};

/**
 * A skill in a local file: a worker's skills file, or a blueprint that `wakeline run` reads.
 * Only such a skill may have a command line.
 */
export const LocalSkill = CommonSkillFields.extend({ ...PromptFields, ...ProgramFields }).superRefine(
  (skill, context) => {
    const reportField = fieldReporterOf(context);

    if (skill.command && skill.prompt) reportField('prompt', "can't be beside command; make two skills");
    if (skill.system && !skill.prompt) reportField('system', 'is only for a skill with a prompt');
    if (skill.schema && !skill.prompt) reportField('schema', 'is only for a skill with a prompt');
    for (const field of Object.keys(ProgramFields)) {
      if (!skill.command && field in skill) reportField(field, 'is only for a skill with a command');
    }
  },
);
export type LocalSkill = z.infer<typeof LocalSkill>;

/** A skill in a published blueprint. It has no command line, so no caller of the API can choose what a worker runs. */
export const PublishedSkill = CommonSkillFields.extend({
  ...PromptFields,
  command: z
    .never("can't be published: name the program in the worker's skills file, or use `wakeline run FILE`")
    .optional(),
});
