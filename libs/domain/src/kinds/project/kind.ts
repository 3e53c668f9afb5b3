import { z } from 'zod';
import {
  ById,
  defineKind,
  emit,
  entityEvents,
  ifRevision,
  inputHash,
  list,
  makeAgain,
  Name,
  One,
  OwnedFilter,
  ownerOf,
  page,
  Pooled,
  Reached,
  remove,
  stampOf,
  text,
  Text,
} from '../../core/index.js';
import type { Making, CommandResult } from '../../core/index.js';
import { jobOf } from '../conversation/job.js';
import { jobOutbox } from '../conversation/job-outbox.js';
import { brief, collect, PROJECT_LIMITS, save, write } from './decisions.js';
import { events, type ProjectChange } from './events.js';
import { fold, jobsOf, type ProjectRecord } from './state.js';
import { ProjectStage, ProjectSummary, summarize } from './summary.js';

const stage = Name.describe("The stage's name");
const OneStage = z.strictObject({ stage });
const Create = Pooled.extend({
  title: Name.optional().describe('By default its id'),
  stages: list(Name, PROJECT_LIMITS.stages)
    .min(1, 'must name at least one')
    .refine((all) => new Set(all).size === all.length, 'must not name one twice')
    .describe('Their names, in order'),
});
const Write = OneStage.extend({ prompt: Text.default('').describe('What it should say, or how it should change') });
const Save = OneStage.extend({
  content: text(PROJECT_LIMITS.stageChars).describe('Its whole text'),
  completed: z.boolean().optional().describe('Mark it complete too'),
  ifRevision,
});

function narrate({ name, data }: ProjectChange): string {
  if (name === 'asked') return `was to have ${data.stage} written`;
  if (name === 'written')
    return data.error ? `did not get ${data.stage} written: ${data.error}` : `had ${data.stage} written`;
  if (name !== 'saved') return `was ${name}`;
  if (data.content !== undefined) return `had ${data.stage} saved`;
  return `had ${data.stage} ${data.completed ? 'completed' : 'reopened'}`;
}

const user = { role: 'operator' } as const;
const read = { role: 'viewer', service: 'persistence' } as const;
const mark = (completed: boolean, known: ProjectRecord, input: z.output<typeof OneStage>): ReturnType<typeof save> =>
  save(known, { ...input, completed });

export const project = defineKind({
  name: 'project',
  plural: 'projects',
  help: 'Build something in stages, each written from those before it',
  events,
  opensWith: 'created',
  foldVersion: 1,
  fold,
  ...jobOutbox({ kind: { name: 'project' }, fold, open: jobsOf, brief, collect }),
  ownerOf,
  view: { service: 'persistence' },
  summary: ProjectSummary,
  summarize,
  columns: ['id', 'title', 'state', 'next', 'updatedAt'],
  decisive: ['created', 'asked', 'written', 'saved'],
  narrate,
  commands: {
    create: {
      ...user,
      help: 'Begin a project, which you then own',
      input: Create,
      facts: { inputHash },
      create: (input: z.output<typeof Create>, now: Making) =>
        emit({ name: 'created', data: { ...stampOf(now), ...input, title: input.title ?? now.id } }),
      decide: makeAgain,
    },
    write: {
      ...user,
      help: 'Have an agent write a stage',
      input: Write,
      decide: write,
      waitsForOutbox: true,
      adds: {
        schema: Reached.extend({ conversation: z.string().describe('Its stream has the text as it is written') }),
        of: ({ event }: CommandResult) => ({
          conversation: event && jobOf('project', event).conversation,
        }),
      },
    },
    save: { ...user, help: 'Give a stage your own text', input: Save, decide: save },
    complete: { ...user, help: 'Mark a stage complete', input: OneStage, decide: mark.bind(null, true) },
    reopen: { ...user, help: 'Take that mark off', input: OneStage, decide: mark.bind(null, false) },
    delete: remove,
  },
  queries: {
    list: {
      ...read,
      help: 'List projects, the newest first',
      path: '',
      input: OwnedFilter,
      output: page(ProjectSummary),
    },
    get: { ...read, help: 'Show one project', path: '/{id}', input: One, output: ProjectSummary },
    stage: {
      ...read,
      help: "Show a stage's content",
      path: '/{id}/stage',
      input: ById.extend({ stage }),
      output: ProjectStage,
    },
    events: entityEvents,
  },
});
