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
import { jobOf, type Job } from '../conversation/job.js';
import { jobOutbox } from '../conversation/job-outbox.js';
import { askForBackstory, Backstory, brief, change, Change, collect, create, Create } from './decisions.js';
import { events, type PersonaChange } from './events.js';
import { fold, PERSONA, PersonaSummary, summarize, type PersonaRecord } from './state.js';

function narrate({ name, data }: PersonaChange): string {
  if (name === 'asked') return 'was to get a backstory';
  if (name !== 'written') return `was ${name}`;
  return data.error ? `got no backstory: ${data.error}` : 'got its backstory';
}

const jobsOf = ({ job }: PersonaRecord): Job[] => (job ? [job] : []);
const user = { role: 'operator' } as const;
const read = { role: 'viewer', service: 'persistence' } as const;

export const persona = defineKind({
  name: 'persona',
  plural: 'personas',
  help: 'People for a model to play, in a chat or for feedback',
  events,
  opensWith: 'created',
  foldVersion: 1,
  fold,
  ...jobOutbox({ kind: PERSONA, fold, open: jobsOf, brief, collect }),
  ownerOf,
  view: { service: 'persistence' },
  summary: PersonaSummary,
  summarize,
  columns: ['id', 'name', 'state', 'attributes', 'backstory'],
  decisive: ['created', 'changed', 'asked', 'written'],
  narrate,
  commands: {
    create: {
      ...user,
      help: 'Make a persona, which you then own',
      input: Create,
      facts: { inputHash },
      create,
      decide: makeAgain,
    },
    change: {
      ...user,
      help: 'Change its name, attributes or backstory',
      input: Change,
      decide: change,
    },
    backstory: {
      ...user,
      help: 'Have an agent write its backstory',
      input: Backstory,
      decide: askForBackstory,
      waitsForOutbox: true,
      adds: {
        schema: Reached.extend({ conversation: z.string().describe('Its stream has the text as it is written') }),
        of: ({ event }: CommandResult) => ({
          conversation: event && jobOf('persona', event).conversation,
        }),
      },
    },
    delete: remove,
  },
  queries: {
    list: {
      ...read,
      help: 'List personas, the newest first',
      path: '',
      input: OwnedFilter,
      output: page(PersonaSummary),
    },
    get: { ...read, help: 'Show one persona', path: '/{id}', input: One, output: PersonaSummary },
    events: entityEvents,
  },
});
