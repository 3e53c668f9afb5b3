import { z } from 'zod';
import {
  defineKind,
  entityEvents,
  inputHash,
  makeAgain,
  One,
  OwnedFilter,
  ownerOf,
  page,
  Reached,
  remove,
} from '../../core/index.js';
import type { CommandResult } from '../../core/index.js';
import { defineWritingTasks } from '../conversation/writing-tasks/outbox.js';
import { writingTaskOf } from '../conversation/writing-tasks/task.js';
import {
  completeStage,
  createProject,
  recordStageText,
  reopenStage,
  requestStageText,
  saveStage,
} from './decisions.js';
import { events, type ProjectChange } from './events.js';
import { CreateProjectInput, GetStageInput, MarkStageInput, SaveStageInput, WriteStageInput } from './inputs.js';
import { buildStagePrompt } from './prompt.js';
import { fold, openTasksOf } from './state.js';
import { ProjectStage, ProjectSummary, summarize } from './summary.js';

const persistenceQuery = { role: 'viewer', service: 'persistence' } as const;

/**
 * The kind `project`: a series of stages, such as an idea, a plan and a launch, each of which holds a text. A person
 * saves a stage's text, or has a model write it from the earlier stages. The model does so in a writing task, which
 * runs as a conversation of its own.
 */
export const project = defineKind({
  name: 'project',
  plural: 'projects',
  help: 'Build something in stages, each written from the stages before it',
  events,
  opensWith: 'created',
  foldVersion: 1,
  fold,
  ...defineWritingTasks({
    kind: { name: 'project' },
    fold,
    openTasksOf,
    buildPrompt: buildStagePrompt,
    recordResult: recordStageText,
  }),
  ownerOf,
  view: { service: 'persistence' },
  summary: ProjectSummary,
  summarize,
  columns: ['id', 'title', 'state', 'next', 'updatedAt'],
  decisive: ['created', 'asked', 'written', 'saved'],
  narrate,
  commands: {
    create: {
      role: 'operator',
      help: 'Create a project, which you then own',
      input: CreateProjectInput,
      facts: { inputHash },
      create: createProject,
      decide: makeAgain,
    },
    write: {
      role: 'operator',
      help: 'Have a model write a stage',
      input: WriteStageInput,
      decide: requestStageText,
      waitsForOutbox: true,
      adds: {
        schema: Reached.extend({
          conversation: z.string().describe('The conversation whose stream has the text as it is written'),
        }),
        of: ({ event }: CommandResult) => ({ conversation: event && writingTaskOf('project', event).conversation }),
      },
    },
    save: { role: 'operator', help: 'Give a stage your own text', input: SaveStageInput, decide: saveStage },
    complete: { role: 'operator', help: 'Mark a stage complete', input: MarkStageInput, decide: completeStage },
    reopen: { role: 'operator', help: 'Mark a stage as not complete', input: MarkStageInput, decide: reopenStage },
    delete: remove,
  },
  queries: {
    list: {
      ...persistenceQuery,
      help: 'List projects, the newest first',
      path: '',
      input: OwnedFilter,
      output: page(ProjectSummary),
    },
    get: { ...persistenceQuery, help: 'Show one project', path: '/{id}', input: One, output: ProjectSummary },
    stage: {
      ...persistenceQuery,
      help: "Show a stage's content",
      path: '/{id}/stage',
      input: GetStageInput,
      output: ProjectStage,
    },
    events: entityEvents,
  },
});

/** Describes an event for people, as words that follow the project's name. */
function narrate({ name, data }: ProjectChange): string {
  switch (name) {
    case 'asked':
      return `was to have ${data.stage} written`;
    case 'written':
      return data.error ? `did not get ${data.stage} written: ${data.error}` : `had ${data.stage} written`;
    case 'saved':
      if (data.content !== undefined) return `had ${data.stage} saved`;
      return data.completed ? `had ${data.stage} completed` : `had ${data.stage} reopened`;
    default:
      return `was ${name}`;
  }
}
