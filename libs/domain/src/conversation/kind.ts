import { z } from 'zod';
import { BlobPart, ReadBlob } from '../content.js';
import type { CloudEvent } from '../event.js';
import type { Kind } from '../kind.js';
import { Position } from '../limits.js';
import { entityEvents, One, page, Parts } from '../query.js';
import { abort, archive, beginImport, create, goOnImporting, recreate, remove, rename } from './decisions.js';
import { retry, send, tag } from './decisions.js';
import { events } from './events.js';
import { Abort, Claim, ConversationFilter, Create, Export, Finish, Follow, Held, Import, Messages } from './inputs.js';
import { Nothing, Rename, Retag, Retry, Send, Write } from './inputs.js';
import { StoredMessage, Turn } from './messages.js';
import { narrate } from './narrate.js';
import { ConversationSummary, fold, summarize, type ConversationRecord } from './state.js';
import { StreamPage } from './stream.js';
import { claim, expire, finish, hold, release, watch } from './turns.js';

const user = { role: 'operator' } as const;
const worker = { role: 'worker' } as const;
const read = { role: 'viewer', service: 'persistence' } as const;

/** Null where the claim found the budget spent, and failed the turn. */
export const Grant = events.claimed
  .pick({ turn: true, attempt: true, ttlMs: true, settingsRevision: true, tokensLeft: true })
  .extend({ lease: z.string(), traceparent: z.string().optional() });
export type Grant = z.infer<typeof Grant>;

export const conversation = {
  name: 'conversation',
  plural: 'conversations',
  help: 'Talk to a model, and keep what was said',
  events,
  opensWith: 'created',
  tombstone: 'deleted',
  isDeleted: ({ erasure }: ConversationRecord) => erasure !== null,
  ownerOf: ({ owner }: ConversationRecord) => owner,
  foldVersion: 1,
  fold,
  summary: ConversationSummary,
  summarize,
  columns: ['id', 'title', 'state', 'messageCount', 'tags', 'owner', 'updatedAt'],
  decisive: ['created', 'sent', 'retried', 'claimed', 'requeued', 'ended'],
  narrate,
  watch,
  expire,
  commands: {
    create: { ...user, help: 'Begin a conversation, which you then own', input: Create, create, decide: recreate },
    send: {
      ...user,
      help: 'Send a message, which opens a turn',
      input: Send,
      blobs: true,
      reads: ({ whenBusy }: z.output<typeof Send>) => (whenBusy === 'interrupt' ? ['budget', 'draft'] : ['budget']),
      decide: send,
      adds: {
        schema: z.object({ turn: z.int().describe("The message's index, which names its turn") }),
        of: (_: ConversationRecord, event: CloudEvent | null) => ({ turn: event?.data.index }),
      },
    },
    abort: {
      ...user,
      help: 'End the turn, and keep its text so far',
      input: Abort,
      reads: () => ['draft'],
      decide: abort,
    },
    retry: {
      ...user,
      help: 'Run a turn again that did not complete',
      input: Retry,
      reads: () => ['budget'],
      decide: retry,
    },
    rename: { ...user, help: 'Change its title', input: Rename, decide: rename },
    tag: { ...user, help: 'Add and remove tags', input: Retag, decide: tag },
    archive: { ...user, help: 'Take it out of lists', input: Nothing, decide: archive.bind(null, true) },
    unarchive: { ...user, help: 'Put it back in lists', input: Nothing, decide: archive.bind(null, false) },
    delete: { ...user, help: 'Erase it for good', input: Nothing, decide: remove },
    import: {
      ...user,
      help: 'Store a part of an old record; `wakeline import` does it for a whole file',
      input: Import,
      blobs: true,
      create: beginImport,
      decide: goOnImporting,
    },
    claim: {
      ...worker,
      help: 'For a worker: take the turn that waits',
      input: Claim,
      reads: () => ['budget', 'workersHeld', 'agent'],
      decide: claim,
      adds: {
        schema: z.object({ grant: Grant.nullable() }),
        of: ({ queue }: ConversationRecord, event: CloudEvent | null) => ({
          grant: Grant.safeParse({ ...event?.data, lease: event?.id, traceparent: queue[0]?.traceparent }).data ?? null,
        }),
      },
    },
    heartbeat: { ...worker, help: 'For a worker: keep the lease', input: Held, decide: hold },
    write: {
      ...worker,
      help: 'For a worker: stream more of the reply, which makes no event',
      input: Write,
      decide: hold,
      adds: {
        schema: z.object({ sequence: Position.describe('0 if the buffer lacks what came before: write it all again') }),
        of: () => ({ sequence: 0 }),
      },
    },
    finish: {
      ...worker,
      help: 'For a worker: end the turn',
      input: Finish,
      blobs: true,
      reads: ({ written }: z.output<typeof Finish>) => (written ? ['draft'] : []),
      decide: finish,
    },
    release: { ...worker, help: 'For a worker: give the turn back', input: Held, decide: release },
  },
  queries: {
    list: {
      ...read,
      help: 'List or search conversations, the last changed first',
      path: '',
      input: ConversationFilter,
      output: page(ConversationSummary),
    },
    get: { ...read, help: 'Show one conversation', path: '/{id}', input: One, output: ConversationSummary },
    messages: {
      ...read,
      help: 'Show its messages, oldest first',
      path: '/{id}/messages',
      input: Messages,
      output: page(StoredMessage),
      blobs: true,
      columns: ['index', 'role', 'text'],
    },
    turns: {
      ...read,
      help: 'Show how each turn went',
      path: '/{id}/turns',
      input: Parts,
      output: page(Turn),
      columns: ['turn', 'outcome', 'model', 'inputTokens', 'outputTokens', 'durationMs', 'trimmed', 'error'],
    },
    stream: {
      ...read,
      help: 'Follow its replies as they are written',
      path: '/{id}/stream',
      input: Follow,
      output: StreamPage,
      blobs: true,
    },
    export: {
      ...read,
      help: 'Write it out whole, as V2 JSON or Markdown',
      download: true,
      path: '/{id}/export',
      input: Export,
      output: z.looseObject({ version: z.literal(2) }),
    },
    blob: { ...read, help: 'Read a part of a blob', path: '/{id}/blob', input: ReadBlob, output: BlobPart },
    events: entityEvents,
  },
} as const satisfies Kind<ConversationRecord>;
