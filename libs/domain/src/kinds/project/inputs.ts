// The inputs of the commands and queries on a project, which is a series of stages that each hold a text.
import { z } from 'zod';
import {
  EntityQueryInput,
  ExpectedRevision,
  boundedList,
  Name,
  PoolInput,
  boundedText,
  Text,
} from '../../core/index.js';

/** @limit projects A project's stages. */
const MAX_STAGES = 16;
// At this length a stage fits in an event, whatever its characters.
/** @limit projects One stage of a project. */
export const MAX_STAGE_CHARS = 60_000;

const StageName = Name.describe("The stage's name");

export const CreateProjectInput = PoolInput.extend({
  title: Name.optional().describe("By default, the project's id"),
  stages: boundedList(Name, MAX_STAGES)
    .min(1, 'must name at least one')
    .refine((names) => new Set(names).size === names.length, 'must not name one twice')
    .describe("The stages' names, in order"),
});
export type CreateProjectInput = z.output<typeof CreateProjectInput>;

/** The input of both `complete` and `reopen`. */
export const MarkStageInput = z.strictObject({ stage: StageName });
export type MarkStageInput = z.output<typeof MarkStageInput>;

export const WriteStageInput = z.strictObject({
  stage: StageName,
  prompt: Text.default('').describe('What the stage should say, or how it should change'),
});
export type WriteStageInput = z.output<typeof WriteStageInput>;

export const SaveStageInput = z.strictObject({
  stage: StageName,
  content: boundedText(MAX_STAGE_CHARS).describe("The stage's whole text"),
  completed: z.boolean().optional().describe('Mark the stage complete too'),
  ifRevision: ExpectedRevision,
});
export type SaveStageInput = z.output<typeof SaveStageInput>;

export const GetStageInput = EntityQueryInput.extend({ stage: StageName });
