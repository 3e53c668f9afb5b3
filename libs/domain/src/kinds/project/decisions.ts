// The decisions of the kind `project`. A project is a series of stages, each of which holds a text. A person saves that
// text, or has a model write it in a writing task. A stage keeps its open task in the field `job`.
import { emit, refuseIfChangedSince, jsonBytes, refuse, creationStampOf, unchanged } from '../../core/index.js';
import type { Decision, CreationContext, Refusal } from '../../core/index.js';
import { textTooLongMessage, type WritingTask, type WritingTaskResult } from '../conversation/writing-tasks/task.js';
import type { ProjectChange } from './events.js';
import { MAX_STAGE_CHARS } from './inputs.js';
import type { CreateProjectInput, MarkStageInput, SaveStageInput, WriteStageInput } from './inputs.js';
import { findStageOrRefuse, type ProjectRecord } from './state.js';

// At this size, the whole project fits in a snapshot.
/** @limit projects All stages of a project. */
const MAX_PROJECT_BYTES = 512 * 1024;

type ProjectDecision = Decision<ProjectChange>;

export function createProject(input: CreateProjectInput, context: CreationContext): ProjectDecision {
  return emit({ name: 'created', data: { ...creationStampOf(context), ...input, title: input.title ?? context.id } });
}

/** Opens a writing task, in which a model writes a stage. */
export function requestStageText(project: ProjectRecord, input: WriteStageInput): ProjectDecision {
  const stage = findStageOrRefuse(project, input.stage);
  if ('outcome' in stage) return stage;

  if (stage.job) return refuseBeingWritten(input.stage, stage.job);
  if (stage.completed) {
    return refuse('completed', `${input.stage} is complete; \`project reopen\` lets it be written again`);
  }
  return emit({ name: 'asked', data: input });
}

/** Stores a stage's text, its mark of completion, or both. A person's text cancels the stage's open writing task. */
export function saveStage(project: ProjectRecord, input: MarkStageInput & Partial<SaveStageInput>): ProjectDecision {
  const stage = findStageOrRefuse(project, input.stage);
  if ('outcome' in stage) return stage;

  const { content, completed = stage.completed } = input;
  // Saving even the same text is a change while a task is open, because the save cancels the task.
  const isContentChanged = content !== undefined && (content !== stage.content || stage.job !== null);
  if (!isContentChanged && completed === stage.completed) return unchanged;

  const conflict = refuseIfChangedSince(project, input.ifRevision);
  if (conflict) return conflict;
  if (stage.job && content === undefined) return refuseBeingWritten(input.stage, stage.job);

  const sizeProblem = whyProjectIsTooLarge(project, input.stage, content ?? '');
  if (sizeProblem) return refuse('project_full', sizeProblem, 'too_large');
  return emit({ name: 'saved', data: { stage: input.stage, content, completed } });
}

export function completeStage(project: ProjectRecord, { stage }: MarkStageInput): ProjectDecision {
  return saveStage(project, { stage, completed: true });
}

export function reopenStage(project: ProjectRecord, { stage }: MarkStageInput): ProjectDecision {
  return saveStage(project, { stage, completed: false });
}

/** Stores the text that a model has written for a stage, or why it could not. A cancelled task changes nothing. */
export function recordStageText(project: ProjectRecord, result: WritingTaskResult): ProjectDecision {
  const { conversation } = result;
  const stage = project.stages.find(({ job: task }) => task?.conversation === conversation);
  if (!stage?.job) return unchanged;

  const data = { stage: stage.stage, conversation, ...contentOrErrorOf(project, stage.stage, result) };
  return emit({ name: 'written', data }, result.cause ?? stage.job.cause);
}

function contentOrErrorOf(
  project: ProjectRecord,
  stageName: string,
  result: WritingTaskResult,
): { content: string } | { error: string } {
  if ('error' in result) return { error: result.error };

  const { text, conversation } = result;
  if (text.length > MAX_STAGE_CHARS) return { error: textTooLongMessage(MAX_STAGE_CHARS, conversation) };
  const sizeProblem = whyProjectIsTooLarge(project, stageName, text);
  if (sizeProblem) return { error: `${sizeProblem}. The conversation ${conversation} has the text` };
  return { content: text };
}

/** Returns a message if the project would be over its limit with this new content in the named stage. */
function whyProjectIsTooLarge(
  { id, stages }: ProjectRecord,
  stageName: string,
  newContent: string,
): string | undefined {
  const otherContents = stages.filter(({ stage }) => stage !== stageName).map(({ content }) => content);
  if (jsonBytes([newContent, ...otherContents]) <= MAX_PROJECT_BYTES) return undefined;
  return `The stages of ${id} must be at most ${MAX_PROJECT_BYTES / 1024} KiB in all`;
}

function refuseBeingWritten(stageName: string, task: WritingTask): Refusal {
  return refuse('busy', `${stageName} is being written, in ${task.conversation}`);
}
