import { z } from 'zod';
import { OwnedSummary, ownedSummary, WakelineError } from '../../core/index.js';
import { stageOf, type ProjectRecord, type Stage } from './state.js';

const StageSummary = z.object({
  stage: z.string(),
  state: z.enum(['empty', 'writing', 'draft', 'completed']),
  chars: z.int(),
  conversation: z.string().nullable().describe('Where it is being written'),
  error: z.string().nullable().describe('Why it last was not'),
});
export const ProjectStage = StageSummary.extend({ content: z.string() });
export type ProjectStage = z.infer<typeof ProjectStage>;

export const ProjectSummary = OwnedSummary.extend({
  title: z.string(),
  state: z.enum(['open', 'writing', 'completed', 'deleted']),
  next: z.string().nullable().describe('The first stage that is not complete'),
  stages: z.array(StageSummary),
});
export type ProjectSummary = z.infer<typeof ProjectSummary>;

function stageStateOf({ job, completed, content }: Stage): ProjectStage['state'] {
  if (job) return 'writing';
  if (completed) return 'completed';
  return content ? 'draft' : 'empty';
}

function stageSummary(record: Stage): z.infer<typeof StageSummary> {
  const { stage, content, job, error } = record;
  return { stage, state: stageStateOf(record), chars: content.length, conversation: job?.conversation ?? null, error };
}

export function showStage(record: ProjectRecord, name: string): ProjectStage {
  const found = stageOf(record, name);
  if ('outcome' in found) throw new WakelineError(found.code, found.detail, found);
  return { ...stageSummary(found), content: found.content };
}

function stateOf({ erasure, stages }: ProjectRecord): ProjectSummary['state'] {
  if (erasure) return 'deleted';
  if (stages.some(({ job }) => job)) return 'writing';
  return stages.every(({ completed }) => completed) ? 'completed' : 'open';
}

export function summarize(record: ProjectRecord): ProjectSummary {
  const { title, stages } = record;
  const next = stages.find(({ completed }) => !completed)?.stage ?? null;
  return { ...ownedSummary(record), title, state: stateOf(record), next, stages: stages.map(stageSummary) };
}
