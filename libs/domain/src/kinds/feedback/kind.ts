import { z } from 'zod';
import {
  BlobPart,
  defineKind,
  entityEvents,
  makeAgain,
  One,
  OwnedFilter,
  ownerOf,
  page,
  Reached,
  ReadBlob,
  remove,
} from '../../core/index.js';
import type { CommandResult } from '../../core/index.js';
import type { Job } from '../conversation/job.js';
import { jobOutbox } from '../conversation/job-outbox.js';
import { brief, collect, facts, request, Request, retry } from './decisions.js';
import { events, type FeedbackChange } from './events.js';
import { Subject } from './opinions.js';
import { FeedbackSummary, fold, summarize, type FeedbackRecord } from './state.js';

function narrate({ name, data }: FeedbackChange): string {
  if (name !== 'given') return `was ${name}`;
  if (data.error) return `was not given: ${data.error}`;
  return `was given by ${data.opinions.map(({ persona }) => persona).join(', ')}`;
}

const jobsOf = ({ jobs }: FeedbackRecord): Job[] => jobs;
const read = { role: 'viewer', service: 'persistence' } as const;
const writing = {
  schema: Reached.extend({
    conversations: z.array(z.string()).describe('Their streams have the replies as they are written'),
  }),
  of: ({ state: { opinions } }: CommandResult<FeedbackRecord>) => ({
    conversations: [...new Set(opinions.map(({ conversation }) => conversation))],
  }),
};

export const feedback = defineKind({
  name: 'feedback',
  plural: 'feedback',
  help: "Personas' ratings of something, and their comments",
  events,
  opensWith: 'requested',
  foldVersion: 2,
  fold,
  ...jobOutbox({
    kind: { name: 'feedback' },
    fold,
    open: jobsOf,
    blobs: z.object({ subject: Subject }),
    brief,
    collect,
  }),
  ownerOf,
  view: { service: 'persistence' },
  summary: FeedbackSummary,
  summarize,
  columns: ['id', 'title', 'state', 'rating', 'summary', 'createdAt'],
  decisive: ['requested', 'given'],
  narrate,
  commands: {
    request: {
      role: 'operator',
      help: 'Ask personas what they think',
      input: Request,
      blobs: 'text',
      facts,
      create: request,
      decide: makeAgain,
      waitsForOutbox: true,
      adds: writing,
    },
    retry: {
      role: 'operator',
      help: 'Ask again for the opinions that failed',
      input: z.strictObject({}),
      decide: retry,
      waitsForOutbox: true,
      adds: writing,
    },
    delete: remove,
  },
  queries: {
    list: {
      ...read,
      help: 'List feedback, the newest first',
      path: '',
      input: OwnedFilter,
      output: page(FeedbackSummary),
    },
    get: { ...read, help: 'Show one, with its opinions', path: '/{id}', input: One, output: FeedbackSummary },
    blob: { ...read, help: 'Read a part of a blob', path: '/{id}/blob', input: ReadBlob, output: BlobPart },
    events: entityEvents,
  },
});
