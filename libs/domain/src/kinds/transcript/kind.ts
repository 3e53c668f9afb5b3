import { z } from 'zod';
import { boundedList, defineKind, emit, entityEventsQuery, GetEntityInput, Id, Name } from '../../core/index.js';
import { OwnedFilter, PageInput, pageSchemaOf, refuse, refuseErasedId } from '../../core/index.js';
import type { CommandResult, Decision, DecisionContext } from '../../core/index.js';
import { events, fold, isPiece, MAX_SEGMENTS_PER_EVENT, Piece, Segment, summarize } from './state.js';
import { TranscriptSummary, type TranscriptChange, type TranscriptRecord } from './state.js';

const RecordInput = z.strictObject({
  owner: Name.describe('The owner of the calls'),
  agent: Id.optional().describe('The agent that made the calls'),
  call: Id.describe('The call'),
  batch: z.int().min(0).default(0).describe("The batch's number, for a call that takes several commands"),
  segments: boundedList(Segment, MAX_SEGMENTS_PER_EVENT).describe('New pieces and ranges of earlier pieces, in order'),
});

function record(
  transcript: TranscriptRecord | undefined,
  input: z.output<typeof RecordInput>,
  { role, caller }: DecisionContext,
): Decision<TranscriptChange> {
  if (role === 'operator' && input.owner !== caller) {
    return refuse('not_allowed', "Only a worker may record another owner's calls", 'forbidden');
  }

  const { pieces: first = 0, owner = input.owner } = transcript ?? {};
  if (transcript?.erasure) return refuseErasedId(transcript.id);
  if (owner !== input.owner) return refuse('exists', "The transcript is another owner's; use another id");

  const isPastEnd = input.segments.some((segment) => !isPiece(segment) && segment.from + segment.count > first);
  if (isPastEnd) return refuse('unknown_piece', `A range goes past the transcript's ${first} pieces`);
  return emit({ name: 'recorded', data: { ...input, first } });
}

const persistenceQuery = { role: 'viewer', service: 'persistence' } as const;

/**
 * The kind `transcript`: the prompts and replies of a series of proxied calls. An agent sends its whole history with
 * each call, so a transcript stores each message once, and later calls refer to it. It is private to its owner.
 */
export const transcript = defineKind({
  name: 'transcript',
  plural: 'transcripts',
  help: 'The prompts and replies of proxied calls',
  events,
  foldVersion: 1,
  fold,
  summary: TranscriptSummary,
  summarize,
  columns: ['id', 'agent', 'owner', 'calls', 'chars', 'updatedAt'],
  decisiveEvents: ['recorded', 'deleted'],
  narrate: ({ name, data }: TranscriptChange) =>
    name === 'recorded' ? `recorded the call ${data.call}` : `was ${name}`,
  ownerOf: ({ owner }: TranscriptRecord) => owner,
  erasure: {
    tombstone: 'deleted',
    statusOf: ({ erasure }: TranscriptRecord) => erasure,
    retention: { verb: 'delete', finishedAt: ({ updatedAt }: TranscriptRecord) => updatedAt },
  },
  view: { service: 'persistence' },
  commands: {
    record: {
      role: 'worker',
      help: "Add a call's prompt and reply",
      input: RecordInput,
      create: record.bind(null, undefined),
      decide: record,
      replyFields: {
        schema: z.object({ first: z.int().describe('The number of the first new piece') }),
        of: ({ event }: CommandResult<TranscriptRecord>) => ({ first: event?.data.first }),
      },
    },
    delete: {
      role: 'operator',
      help: 'Erase its text for good. Its calls stay, with their cost',
      input: z.strictObject({}),
      decide: ({ owner }: TranscriptRecord): Decision => emit({ name: 'deleted', data: { owner } }),
    },
  },
  queries: {
    list: {
      ...persistenceQuery,
      help: 'List transcripts, newest first',
      path: '',
      input: OwnedFilter.extend({
        agent: Id.optional().describe("Only this agent's transcripts"),
        call: Id.optional().describe('Only the transcript that has this call'),
      }),
      output: pageSchemaOf(TranscriptSummary),
    },
    get: {
      ...persistenceQuery,
      help: 'Show one transcript',
      path: '/{id}',
      input: GetEntityInput,
      output: TranscriptSummary,
    },
    messages: {
      ...persistenceQuery,
      help: 'Show each of its messages once, or the whole prompt and the reply of one call',
      path: '/{id}/messages',
      input: PageInput.omit({ at: true }).extend({ id: Id, call: Id.optional().describe('The call') }),
      output: pageSchemaOf(Piece),
      columns: ['role', 'text'],
    },
    events: entityEventsQuery,
  },
});
