import { emit, ifChangedSince, jsonBytes, refuse, unchanged, type Decision } from '../../core/index.js';
import { tooLong, type Brief, type Job, type JobResult } from '../conversation/job.js';
import type { ProjectChange } from './events.js';
import { stageOf, type ProjectRecord } from './state.js';

/** A stage fits an event whatever its characters, and the whole project a snapshot. */
export const PROJECT_LIMITS = { stages: 16, stageChars: 60_000, bytes: 512 * 1024 } as const;

type Outcome = Decision<ProjectChange>;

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
