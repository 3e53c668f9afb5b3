// The queries about conversations, with their inputs. The service persistence answers them.
import { z } from 'zod';
import {
  between,
  BlobPart,
  ById,
  entityEvents,
  Id,
  list,
  Name,
  One,
  page,
  Paged,
  Parts,
  Position,
  ReadBlob,
} from '../../core/index.js';
import { Mode } from './events.js';
import { MessageIndex, Tag } from './input-fields.js';
import { StoredMessage, Turn } from './messages.js';
import { StreamPage } from './stream.js';
import { ConversationState, ConversationSummary } from './summary.js';

const MAX_FILTER_TAGS = 16;
const MAX_STREAM_WAIT_MS = 5000;

const ConversationFilter = Paged.omit({ at: true }).extend({
  search: Name.optional().describe('Words to find. Each must begin a word in the title, the tags or the messages'),
  tag: z
    .union([Tag, list(Tag, MAX_FILTER_TAGS)], `must be a tag, or a list of at most ${MAX_FILTER_TAGS}`)
    .optional()
    .describe('Only conversations that have all these tags'),
  mode: Mode.optional().describe('Only conversations of this mode'),
  capability: Name.optional().describe('Only conversations whose agent has a capability or tool of this name'),
  state: ConversationState.exclude(['deleted']).optional().describe('Only conversations in this state'),
  owner: Name.optional().describe("Only this owner's conversations; only an admin sees other owners'"),
  pool: Id.optional().describe('Only conversations of this pool'),
  archived: z.boolean().optional().describe('Only archived conversations'),
  includeArchived: z.boolean().optional().describe('Archived conversations too'),
  oldestFirst: z.boolean().optional().describe('Begin with the conversation that changed longest ago'),
});
export type ConversationFilter = z.output<typeof ConversationFilter>;

const ListMessagesInput = Parts.extend({ from: MessageIndex.optional().describe('Begin at this index') });

const StreamRepliesInput = ById.extend({
  after: Position.optional().describe('Begin after this position, such as that of a send; by default, now'),
  cursor: Name.optional().describe('Continue from this cursor'),
  waitMs: between(0, MAX_STREAM_WAIT_MS).default(0).describe('For a page: how long to wait for its first item'),
});

const ExportConversationInput = ById.extend({
  format: z.enum(['json', 'markdown']).default('json').describe('V2 JSON, or Markdown'),
});

const persistenceQuery = { role: 'viewer', service: 'persistence' } as const;

export const queries = {
  list: {
    ...persistenceQuery,
    help: 'List or search conversations, the last changed first',
    path: '',
    input: ConversationFilter,
    output: page(ConversationSummary),
  },
  get: { ...persistenceQuery, help: 'Show one conversation', path: '/{id}', input: One, output: ConversationSummary },
  messages: {
    ...persistenceQuery,
    help: "Show a conversation's messages, oldest first",
    path: '/{id}/messages',
    input: ListMessagesInput,
    output: page(StoredMessage),
    blobs: true,
    columns: ['index', 'role', 'text'],
  },
  turns: {
    ...persistenceQuery,
    help: 'Show how each turn went',
    path: '/{id}/turns',
    input: Parts,
    output: page(Turn),
    columns: ['turn', 'outcome', 'model', 'inputTokens', 'outputTokens', 'durationMs', 'trimmed', 'error'],
  },
  stream: {
    ...persistenceQuery,
    help: "Follow a conversation's replies as they are written",
    path: '/{id}/stream',
    input: StreamRepliesInput,
    output: StreamPage,
    blobs: true,
  },
  export: {
    ...persistenceQuery,
    help: 'Export a whole conversation, as V2 JSON or Markdown',
    download: true,
    path: '/{id}/export',
    input: ExportConversationInput,
    output: z.looseObject({ version: z.literal(2) }),
  },
  blob: { ...persistenceQuery, help: 'Read a part of a blob', path: '/{id}/blob', input: ReadBlob, output: BlobPart },
  events: entityEvents,
} as const;
