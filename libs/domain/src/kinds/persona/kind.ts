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
import { changePersona, createPersona, recordBackstory, requestBackstory } from './decisions.js';
import { events, type PersonaChange } from './events.js';
import { ChangePersonaInput, CreatePersonaInput, RequestBackstoryInput } from './inputs.js';
import { buildBackstoryPrompt } from './prompt.js';
import { fold, PERSONA, PersonaSummary, summarize, type PersonaRecord } from './state.js';

const persistenceQuery = { role: 'viewer', service: 'persistence' } as const;

/**
 * The kind `persona`: a character that a model plays, in a chat or for feedback. A model can write the persona's
 * backstory in a writing task, which runs as a conversation of its own.
 */
export const persona = defineKind({
  name: 'persona',
  plural: 'personas',
  help: 'Characters for a model to play, in a chat or for feedback',
  events,
  opensWith: 'created',
  foldVersion: 1,
  fold,
  ...defineWritingTasks({
    kind: PERSONA,
    fold,
    openTasksOf: ({ job: task }: PersonaRecord) => (task ? [task] : []),
    buildPrompt: buildBackstoryPrompt,
    recordResult: recordBackstory,
  }),
  ownerOf,
  view: { service: 'persistence' },
  summary: PersonaSummary,
  summarize,
  columns: ['id', 'name', 'state', 'attributes', 'backstory'],
  decisive: ['created', 'changed', 'asked', 'written'],
  narrate,
  commands: {
    create: {
      role: 'operator',
      help: 'Create a persona, which you then own',
      input: CreatePersonaInput,
      facts: { inputHash },
      create: createPersona,
      decide: makeAgain,
    },
    change: {
      role: 'operator',
      help: "Change a persona's name, attributes or backstory",
      input: ChangePersonaInput,
      decide: changePersona,
    },
    backstory: {
      role: 'operator',
      help: "Have a model write a persona's backstory",
      input: RequestBackstoryInput,
      decide: requestBackstory,
      waitsForOutbox: true,
      adds: {
        schema: Reached.extend({
          conversation: z.string().describe('The conversation whose stream has the text as it is written'),
        }),
        of: ({ event }: CommandResult) => ({ conversation: event && writingTaskOf('persona', event).conversation }),
      },
    },
    delete: remove,
  },
  queries: {
    list: {
      ...persistenceQuery,
      help: 'List personas, the newest first',
      path: '',
      input: OwnedFilter,
      output: page(PersonaSummary),
    },
    get: { ...persistenceQuery, help: 'Show one persona', path: '/{id}', input: One, output: PersonaSummary },
    events: entityEvents,
  },
});

/** Describes an event for people, as words that follow the persona's name. */
function narrate({ name, data }: PersonaChange): string {
  if (name === 'asked') return 'was to get a backstory';
  if (name === 'written') return data.error ? `got no backstory: ${data.error}` : 'got its backstory';
  return `was ${name}`;
}
