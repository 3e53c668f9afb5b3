import { z } from 'zod';
import {
  CloudEvent,
  emit,
  ifChangedSince,
  jsonBytes,
  Made,
  ownedEvents,
  quote,
  refuse,
  unchanged,
} from '../../core/index.js';
import type { ChangeOf, Decision, Owned } from '../../core/index.js';
import { jobOf, tooLong, type Brief, type Job, type JobResult } from '../conversation/job.js';

/** A stage fits an event whatever its characters, and the whole project a snapshot. */
export const PROJECT_LIMITS = { stages: 16, stageChars: 60_000, bytes: 512 * 1024 } as const;

const stage = z.string();

export const events = {
  created: Made.extend({ title: z.string(), stages: z.array(stage) }),
  /** An agent is to write the stage. */
  asked: z.object({ stage, prompt: z.string() }),
  written: z.object({ stage, conversation: z.string(), content: z.string().optional(), error: z.string().optional() }),
  saved: z.object({ stage, content: z.string().optional(), completed: z.boolean() }),
  ...ownedEvents,
};
export type ProjectChange = ChangeOf<typeof events>;

export interface Stage {
  stage: string;
  content: string;
  completed: boolean;
  job: (Job & { prompt: string }) | null;
  error: string | null;
}

export interface ProjectRecord extends Owned {
  title: string;
  stages: Stage[];
}

type Outcome = Decision<ProjectChange>;

export function effect(
  { stages }: ProjectRecord,
  { name, data }: ProjectChange,
  event: CloudEvent,
): Partial<ProjectRecord> {
  const edit = (named: string, change: Partial<Stage>): Partial<ProjectRecord> => ({
    stages: stages.map((known) => (known.stage === named ? { ...known, job: null, error: null, ...change } : known)),
  });
  switch (name) {
    case 'created': {
      const blank = { content: '', completed: false, job: null, error: null };
      return { title: data.title, stages: data.stages.map((stage) => ({ stage, ...blank })) };
    }
    case 'asked':
      return edit(data.stage, { job: { ...jobOf('project', event), prompt: data.prompt } });
    // A save ends a job too, so that an agent never overwrites what a person has written since it began.
    case 'saved':
      return edit(data.stage, {
        completed: data.completed,
        ...(data.content !== undefined && { content: data.content }),
      });
    case 'written':
      return edit(data.stage, data.content === undefined ? { error: data.error ?? null } : { content: data.content });
    default:
      return {};
  }
}

export function stageOf({ id, stages }: ProjectRecord, name: string): Stage | Extract<Outcome, { outcome: 'refuse' }> {
  const all = stages.map(({ stage }) => stage).join(', ');
  return (
    stages.find(({ stage }) => stage === name) ??
    refuse('no_stage', `${id} has no stage ${quote(name)}; it has ${all}`, 'not_found')
  );
}

export function write(project: ProjectRecord, data: { stage: string; prompt: string }): Outcome {
  const found = stageOf(project, data.stage);
  if ('outcome' in found) return found;
  if (found.job) return refuse('busy', `${data.stage} is being written, in ${found.job.conversation}`);
  if (found.completed)
    return refuse('completed', `${data.stage} is complete; \`project reopen\` lets it be written again`);
  return emit({ name: 'asked', data });
}

export function save(
  project: ProjectRecord,
  input: {
    stage: string;
    content?: string | undefined;
    completed?: boolean | undefined;
    ifRevision?: number | undefined;
  },
): Outcome {
  const found = stageOf(project, input.stage);
  if ('outcome' in found) return found;
  const { stage, content, completed = found.completed } = input;
  const same = content === undefined || (content === found.content && !found.job);
  if (same && completed === found.completed) return unchanged;
  const outdated = ifChangedSince(project, input.ifRevision);
  if (outdated) return outdated;
  if (found.job && content === undefined)
    return refuse('busy', `${stage} is being written, in ${found.job.conversation}`);
  const full = whyFull(project, stage, content ?? '');
  return full
    ? refuse('project_full', full, 'too_large')
    : emit({ name: 'saved', data: { stage, content, completed } });
}

function whyFull({ id, stages }: ProjectRecord, named: string, content: string): string | undefined {
  const bytes = jsonBytes([content, ...stages.filter(({ stage }) => stage !== named).map((other) => other.content)]);
  return bytes > PROJECT_LIMITS.bytes
    ? `The stages of ${id} must be at most ${PROJECT_LIMITS.bytes / 1024} KiB in all`
    : undefined;
}

export function jobsOf({ stages }: ProjectRecord): Job[] {
  return stages.flatMap(({ job }) => job ?? []);
}

/** The earlier stages go with it as files, and so does what the stage has now. */
export function brief({ owner, pool, title, stages }: ProjectRecord, { conversation }: Job): Brief {
  const at = stages.findIndex(({ job }) => job?.conversation === conversation);
  const { stage = '', job = null, content = '' } = stages[at] ?? {};
  const files = stages
    .slice(0, at + 1)
    .flatMap((known) => (known.content ? { path: known.stage, content: known.content } : []));
  const system = [
    `You write one stage of the project ${JSON.stringify(title)}. Its stages are, in order: ${stages.map((known) => known.stage).join(', ')}.`,
    `Each file is a stage so far. Reply with the whole ${content ? 'new ' : ''}content of the stage ${stage}, and nothing else.`,
  ].join(' ');
  const said = { system, text: job?.prompt.trim() || `Write the stage ${stage}.`, files };
  return { owner, pool, mode: 'build', title: `${stage}: ${title}`, said };
}

export function collect(project: ProjectRecord, result: JobResult): Outcome {
  const { conversation } = result;
  const { stage, job } = project.stages.find((known) => known.job?.conversation === conversation) ?? {};
  if (!stage || !job) return unchanged;
  const written = (data: { content: string } | { error: string }): Outcome =>
    emit({ name: 'written', data: { stage, conversation, ...data } }, result.cause ?? job.cause);
  if ('error' in result) return written({ error: result.error });
  if (result.text.length > PROJECT_LIMITS.stageChars)
    return written({ error: tooLong(PROJECT_LIMITS.stageChars, conversation) });
  const full = whyFull(project, stage, result.text);
  return written(full ? { error: `${full}. The conversation ${conversation} has the text` } : { content: result.text });
}
