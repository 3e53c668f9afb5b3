import { z } from 'zod';
import {
  BlobPart,
  defineKind,
  entityEvents,
  One,
  page,
  Parts,
  Position,
  Reached,
  ReadBlob,
  Upload,
} from '../../core/index.js';
import type { Change, Effects, CommandResult } from '../../core/index.js';
import { workersHeld } from '../system/facts.js';
import { EARLY_REFUSALS, recordRefusal, tell } from './agent-messages.js';
import { budget, rateWarning, type Budgeted } from './budget.js';
import { approve, decide, result } from './calls.js';
import { abort, archive, beginImport, create, goOnImporting, recreate, remove, rename } from './decisions.js';
import { equip, retry, send, tag } from './decisions.js';
import { events } from './events.js';
import { agent, draft, draftIf, personas, settings } from './facts.js';
import { fold } from './fold.js';
import { Abort, Claim, ConversationFilter, Create, Export, Finish, Follow, Held, Import, Messages } from './inputs.js';
import { Decide, Discover, Equip, Nothing, Rename, Result, Retag, Retry, Send, Tell, Write } from './inputs.js';
import { turnLease } from './lease.js';
import { StoredMessage, Turn } from './messages.js';
import { narrate } from './narrate.js';
import { outbox, told } from './outbox.js';
import { stateOf, summarize, type ConversationRecord } from './state.js';
import { StreamPage } from './stream.js';
import { ConversationSummary } from './summary.js';
import { claim, discover, finish } from './turns.js';

const user = { role: 'operator' } as const;
const worker = { role: 'worker' } as const;
const read = { role: 'viewer', service: 'persistence' } as const;

/** Null where the claim found the budget spent, and failed the turn. */
export const Grant = events.claimed
  .pick({ turn: true, attempt: true, ttlMs: true, settingsRevision: true, tokensLeft: true })
  .extend({ lease: z.string(), traceparent: z.string().optional() });
export type Grant = z.infer<typeof Grant>;

/** The lease was confirmed just now, so a worker that has lost it streams nothing more. */
async function streamChunk(
  { id, input, state }: CommandResult<ConversationRecord, z.output<typeof Write>>,
  effects: Effects,
): Promise<object> {
  if (!state.lease) throw new Error(`The conversation ${id} took a part of a reply with no lease`);
  const { after, ...written } = input;
  const chunk = { ...written, turn: state.queue[0].turn, revision: state.revision };
  return { sequence: await effects.writeDraft(id, chunk, after) };
}

/** Once a reply is in the log, its draft is dropped, and the entity that it was written for may collect it. */
function afterCommand(
  { id, input, before, state, event }: CommandResult<ConversationRecord, { lease?: string }>,
  effects: Effects,
): void {
  if (!event || state.lease) return;
  const endedLease = input.lease ?? before?.lease?.id;
  if (endedLease) effects.dropDraft(id, endedLease);
  if (state.serves && stateOf(state) === 'idle') effects.wakeOutbox({ name: state.serves.kind }, state.serves.id);
}

export const conversation = defineKind({
  name: 'conversation',
  plural: 'conversations',
  help: 'Talk to a model, and keep what was said',
  events,
  opensWith: 'created',
  ownerOf: ({ owner }: ConversationRecord) => owner,
  foldVersion: 3,
  fold,
  summary: ConversationSummary,
  summarize,
  columns: ['id', 'title', 'state', 'messageCount', 'tags', 'owner', 'updatedAt'],
  decisive: ['created', 'sent', 'retried', 'claimed', 'requeued', 'called', 'decided', 'ended'],
  approvals: ['decided'],
  narrate,
  lease: turnLease,
  outbox,
  erasure: { tombstone: 'deleted', statusOf: ({ erasure }: ConversationRecord) => erasure },
  view: { service: 'persistence' },
  afterCommand,
  isUrgent: ({ name, data }: Change) => name === 'ended' && data.trigger === 'abort',
  commands: {
    create: {
      ...user,
      help: 'Begin a conversation, which you then own',
      input: Create,
      facts: { personas },
      create,
      decide: recreate,
    },
    equip: { ...user, help: "Change its agent's capabilities or permissions", input: Equip, decide: equip },
    send: {
      ...user,
      help: 'Send a message, which opens a turn',
      input: Send,
      blobs: 'text',
      facts: { budget, draft: draftIf(({ whenBusy }: z.output<typeof Send>) => whenBusy === 'interrupt') },
      decide: send,
      adds: {
        schema: z.object({
          turn: z.int().describe("The message's index, which names its turn"),
          warning: z.string().optional().describe('Its owner is near the rateLimit'),
        }),
        of: ({ state, event, facts }: CommandResult<ConversationRecord, unknown, Budgeted>) => ({
          turn: event?.data.index,
          warning: rateWarning(state, facts),
        }),
      },
    },
    abort: {
      ...user,
      help: 'End the turn, and keep its text so far',
      input: Abort,
      facts: { draft },
      decide: abort,
    },
    retry: {
      ...user,
      help: 'Run a turn again that did not complete',
      input: Retry,
      facts: { budget },
      decide: retry,
    },
    approve: {
      ...user,
      help: 'Let tool calls run that wait for approval',
      input: Decide,
      facts: { budget },
      decide: approve,
    },
    reject: {
      ...user,
      help: 'Deny them; the model is told, and goes on',
      input: Decide,
      decide: decide.bind(null, false),
    },
    tell: {
      role: 'runner',
      help: "Send a message from its agent to another conversation's, whose answer comes back as a message",
      input: Tell,
      decide: tell,
      recordsRefusal: { reasons: EARLY_REFUSALS, decide: recordRefusal },
      waitsForOutbox: true,
      adds: {
        schema: Reached.extend({
          letter: z.string(),
          turn: z.int().optional().describe('The turn that it opened there'),
        }),
        of: told,
      },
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
      blobs: 'text',
      create: beginImport,
      decide: goOnImporting,
    },
    claim: {
      ...worker,
      help: 'For a worker: take the turn that waits',
      input: Claim,
      facts: { budget, workersHeld, agent },
      decide: claim,
      adds: {
        schema: z.object({ grant: Grant.nullable() }),
        of: ({ state: { queue }, event }: CommandResult<ConversationRecord>) => ({
          grant: Grant.safeParse({ ...event?.data, lease: event?.id, traceparent: queue[0]?.traceparent }).data ?? null,
        }),
      },
    },
    heartbeat: { ...worker, help: 'For a worker: keep the lease', input: Held, decide: turnLease.heartbeat },
    write: {
      ...worker,
      help: 'For a worker: stream more of the reply, which makes no event',
      input: Write,
      decide: turnLease.heartbeat,
      adds: {
        schema: z.object({ sequence: Position.describe('0 if the buffer lacks what came before: write it all again') }),
        of: streamChunk,
      },
    },
    upload: {
      ...worker,
      help: 'For a worker: store a part of a blob, which makes no event',
      input: Upload,
      isUpload: true,
      decide: turnLease.heartbeat,
    },
    finish: {
      ...worker,
      help: 'For a worker: end the turn, or with calls only its lease',
      input: Finish,
      blobs: 'text',
      facts: { settings, draft: draftIf(({ written }: z.output<typeof Finish>) => Boolean(written)) },
      decide: finish,
    },
    discover: {
      ...worker,
      help: "For a worker: record its agent's MCP tools",
      input: Discover,
      decide: turnLease.whileHeld(discover),
    },
    result: {
      ...worker,
      help: 'For a worker: record what a tool gave',
      input: Result,
      decide: turnLease.whileHeld(result),
    },
    release: { ...worker, help: 'For a worker: give the turn back', input: Held, decide: turnLease.release },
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
});
