// How queries and commands' replies show a project, which is a series of stages that each hold a text.
import { z } from 'zod';
import { OwnedSummary, summarizeOwned, WakelineError } from '../../core/index.js';
import { findStageOrRefuse, type ProjectRecord, type Stage } from './state.js';

const StageSummary = z.object({
  stage: z.string(),
  state: z.enum(['empty', 'writing', 'draft', 'completed']),
  chars: z.int(),
  conversation: z.string().nullable().describe('The conversation in which a model is writing the stage'),
  error: z.string().nullable().describe('Why the last request to write the stage failed'),
});
type StageSummary = z.infer<typeof StageSummary>;

/** One stage with its text. A project's summary leaves the texts out, because they can be long. */
export const ProjectStage = StageSummary.extend({ content: z.string() });
export type ProjectStage = z.infer<typeof ProjectStage>;

/** A project, as queries give it. The query `stage` gives a stage's content. */
export const ProjectSummary = OwnedSummary.extend({
  title: z.string(),
  state: z.enum(['open', 'writing', 'completed', 'deleted']),
  next: z.string().nullable().describe('The first stage that is not complete'),
  stages: z.array(StageSummary),
});
export type ProjectSummary = z.infer<typeof ProjectSummary>;

export function summarize(project: ProjectRecord): ProjectSummary {
  const { title, stages } = project;
  const next = stages.find(({ completed }) => !completed)?.stage ?? null;
  return {
    ...summarizeOwned(project),
    title,
    state: projectStatusOf(project),
    next,
    stages: stages.map(summarizeStage),
  };
}

/** Answers the query `stage`. It throws `not_found` if the project has no stage of that name. */
export function showStage(project: ProjectRecord, name: string): ProjectStage {
  const stageOrRefusal = findStageOrRefuse(project, name);
  if ('outcome' in stageOrRefusal) throw new WakelineError(stageOrRefusal.code, stageOrRefusal.detail, stageOrRefusal);
  return { ...summarizeStage(stageOrRefusal), content: stageOrRefusal.content };
}

function projectStatusOf({ erasure, stages }: ProjectRecord): ProjectSummary['state'] {
  if (erasure) return 'deleted';
  if (stages.some(({ job: writingTask }) => writingTask !== null)) return 'writing';
  return stages.every(({ completed }) => completed) ? 'completed' : 'open';
}

function summarizeStage(stage: Stage): StageSummary {
  const { stage: name, content, job: writingTask, error } = stage;
  const conversation = writingTask?.conversation ?? null;
  return { stage: name, state: stageStatusOf(stage), chars: content.length, conversation, error };
}

function stageStatusOf({ job: writingTask, completed, content }: Stage): StageSummary['state'] {
  if (writingTask) return 'writing';
  if (completed) return 'completed';
  return content ? 'draft' : 'empty';
}
