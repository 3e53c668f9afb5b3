import { defineOwnedFold, quote, refuse, type CloudEvent, type OwnedRecord, type Refusal } from '../../core/index.js';
import { writingTaskOf, type WritingTask } from '../conversation/writing-tasks/task.js';
import type { ProjectChange } from './events.js';

/** The folded state of a project: a series of stages, whose texts are written by a person or by a model. */
export interface ProjectRecord extends OwnedRecord {
  title: string;
  stages: Stage[];
}

/** `stage` is the stage's name. Testing `job` tells the compiler whether a model is writing the stage. */
export type Stage = { stage: string; content: string } & (StageBeingWritten | IdleStage);

interface StageBeingWritten {
  /** This is the open writing task, with what the person asked for. `job` is its stored name. */
  job: WritingTask & { prompt: string };
  completed: false;
  error: null;
}

interface IdleStage {
  job: null;
  completed: boolean;
  /** Why the last writing task gave no text. */
  error: string | null;
}

export const fold = defineOwnedFold<ProjectRecord, ProjectChange>({ title: '', stages: [] }, updateFor);

function updateFor({ stages }: ProjectRecord, change: ProjectChange, event: CloudEvent): Partial<ProjectRecord> {
  const { name, data } = change;
  if (name === 'created') return { title: data.title, stages: data.stages.map(createEmptyStage) };
  if (!('stage' in data)) return {};
  return {
    stages: stages.map((stage) => (stage.stage === data.stage ? stageAfterEvent(stage, change, event) : stage)),
  };
}

function createEmptyStage(name: string): Stage {
  return { stage: name, content: '', completed: false, job: null, error: null };
}

function stageAfterEvent(stage: Stage, { name, data }: ProjectChange, event: CloudEvent): Stage {
  switch (name) {
    case 'asked': {
      const task = { ...writingTaskOf('project', event), prompt: data.prompt };
      return { ...stage, job: task, completed: false, error: null };
    }
    case 'saved':
      // A save cancels the open task, so that a model never overwrites what a person has written since the task began.
      return { ...stage, job: null, content: data.content ?? stage.content, completed: data.completed, error: null };
    case 'written':
      return { ...stage, job: null, content: data.content ?? stage.content, error: data.error ?? null };
    default:
      return stage;
  }
}

export function findStageOrRefuse({ id, stages }: ProjectRecord, name: string): Stage | Refusal {
  const found = stages.find(({ stage }) => stage === name);
  if (found) return found;

  const stageNames = stages.map(({ stage }) => stage).join(', ');
  return refuse('no_stage', `${id} has no stage ${quote(name)}; it has ${stageNames}`, 'not_found');
}

export function openTasksOf({ stages }: ProjectRecord): WritingTask[] {
  return stages.map(({ job }) => job).filter((task) => task !== null);
}
