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
import { defineWritingTasks } from '../conversation/writing-tasks/outbox.js';
import { recordOpinions, requestFacts, requestFeedback, retryFailedOpinions } from './decisions.js';
import { events, FeedbackSubject, type FeedbackChange } from './events.js';
import { fold } from './fold.js';
import { RequestFeedbackInput } from './inputs.js';
import { buildOpinionPrompt } from './prompt.js';
import { FeedbackSummary, summarize, type FeedbackRecord } from './state.js';

const persistenceQuery = { role: 'viewer', service: 'persistence' } as const;

/**
 * Adds to a command's reply the conversations in which the opinions are written, so that the caller can stream them.
 */
const addsConversations = {
  schema: Reached.extend({
    conversations: z
      .array(z.string())
      .describe('The conversations whose streams have the opinions as they are written'),
  }),
  of: ({ state }: CommandResult<FeedbackRecord>) => {
    const conversationIds = state.opinions.map(({ conversation }) => conversation);
    return { conversations: [...new Set(conversationIds)] };
  },
};

/**
 * The kind `feedback`: personas' ratings of something, with their comments. A model writes the opinions in writing
 * tasks, each of which runs as a conversation of its own.
 */
export const feedback = defineKind({
  name: 'feedback',
  plural: 'feedback',
  help: "Personas' ratings of something, and their comments",
  events,
  opensWith: 'requested',
  foldVersion: 2,
  fold,
  ...defineWritingTasks({
    kind: { name: 'feedback' },
    fold,
    openTasksOf: ({ jobs }: FeedbackRecord) => jobs,
    blobs: z.object({ subject: FeedbackSubject }),
    buildPrompt: buildOpinionPrompt,
    recordResult: recordOpinions,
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
      input: RequestFeedbackInput,
      blobs: 'text',
      facts: requestFacts,
      create: requestFeedback,
      decide: makeAgain,
      waitsForOutbox: true,
      adds: addsConversations,
    },
    retry: {
      role: 'operator',
      help: 'Ask again for the opinions that failed',
      input: z.strictObject({}),
      decide: retryFailedOpinions,
      waitsForOutbox: true,
      adds: addsConversations,
    },
    delete: remove,
  },
  queries: {
    list: {
      ...persistenceQuery,
      help: 'List feedback, the newest first',
      path: '',
      input: OwnedFilter,
      output: page(FeedbackSummary),
    },
    get: {
      ...persistenceQuery,
      help: 'Show one request for feedback, with its opinions',
      path: '/{id}',
      input: One,
      output: FeedbackSummary,
    },
    blob: { ...persistenceQuery, help: 'Read a part of a blob', path: '/{id}/blob', input: ReadBlob, output: BlobPart },
    events: entityEvents,
  },
});

/** Describes an event for people, as words that follow the feedback's name. */
function narrate({ name, data }: FeedbackChange): string {
  if (name !== 'given') return `was ${name}`;
  if (data.error) return `was not given: ${data.error}`;
  return `was given by ${data.opinions.map(({ persona }) => persona).join(', ')}`;
}
