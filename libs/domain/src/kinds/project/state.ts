import { ownedFold, quote, refuse, type CloudEvent, type Owned, type Refusal } from '../../core/index.js';
import { jobOf, type Job } from '../conversation/job.js';
import type { ProjectChange } from './events.js';

interface Writing {
  job: Job & { prompt: string };
  completed: false;
  error: null;
}

interface AtRest {
  job: null;
  completed: boolean;
  /** Why the last job gave no text. */
  error: string | null;
}

/** A test of `job` tells the compiler whether an agent is writing the stage. */
export type Stage = { stage: string; content: string } & (Writing | AtRest);

export interface ProjectRecord extends Owned {
  title: string;
  stages: Stage[];
}

export const fold = ownedFold<ProjectRecord, ProjectChange>({ title: '', stages: [] }, effect);

function effect({ stages }: ProjectRecord, change: ProjectChange, event: CloudEvent): Partial<ProjectRecord> {
  const { name, data } = change;
  if (name === 'created') return { title: data.title, stages: data.stages.map(emptyStage) };
  if (!('stage' in data)) return {};
  return { stages: stages.map((known) => (known.stage === data.stage ? stageAfter(known, change, event) : known)) };
}

function emptyStage(stage: string): Stage {
  return { stage, content: '', completed: false, job: null, error: null };
}

function stageAfter(stage: Stage, { name, data }: ProjectChange, event: CloudEvent): Stage {
  switch (name) {
    case 'asked':
      return { ...stage, job: { ...jobOf('project', event), prompt: data.prompt }, completed: false, error: null };
    // A save ends a job too, so that an agent never overwrites what a person has written since the job began.
    case 'saved':
      return { ...stage, job: null, content: data.content ?? stage.content, completed: data.completed, error: null };
    case 'written':
      return { ...stage, job: null, content: data.content ?? stage.content, error: data.error ?? null };
    default:
      return stage;
  }
}

export function stageOf({ id, stages }: ProjectRecord, name: string): Stage | Refusal {
  const all = stages.map(({ stage }) => stage).join(', ');
  return (
    stages.find(({ stage }) => stage === name) ??
    refuse('no_stage', `${id} has no stage ${quote(name)}; it has ${all}`, 'not_found')
  );
}

export function jobsOf({ stages }: ProjectRecord): Job[] {
  return stages.flatMap(({ job }) => job ?? []);
}
