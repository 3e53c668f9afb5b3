import { z } from 'zod';
import { defineKind, LeaseInput, Position, OutboxReplyFields, UploadBlobPartInput } from '../../core/index.js';
import type { Change, CommandResult, Effects } from '../../core/index.js';
import { workersHeld } from '../system/facts.js';
import { recordTellRefusal, TELL_REFUSAL_REASONS, tellAgent } from './agent-messages/decisions.js';
import { agentMessageOutbox, tellReplyOf } from './agent-messages/outbox.js';
import { budgetFact, rateLimitWarningOf, type BudgetFacts } from './budget.js';
import { claimTurn } from './decisions/claim.js';
import { finishTurn } from './decisions/finish.js';
import { beginImport, continueImport } from './decisions/import.js';
import {
  archiveConversation,
  createConversation,
  createExistingConversation,
  deleteConversation,
  equipConversation,
  renameConversation,
  tagConversation,
  unarchiveConversation,
} from './decisions/manage.js';
import { approveToolCalls, recordMcpTools, recordToolResult, rejectToolCalls } from './decisions/tool-calls.js';
import { abortTurn, retryTurn, sendMessage } from './decisions/turns.js';
import { events } from './events.js';
import { agentFact, draftFact, draftFactWhen, personasFact, toolSettingsFact } from './facts.js';
import { fold } from './fold.js';
import { ImportConversationInput } from './import-inputs.js';
import {
  AbortTurnInput,
  CreateConversationInput,
  EquipConversationInput,
  RenameConversationInput,
  RetryTurnInput,
  ReviewToolCallsInput,
  SendMessageInput,
  TagConversationInput,
  TellAgentInput,
} from './inputs.js';
import { turnLease } from './lease.js';
import { narrate } from './narrate.js';
import { queries } from './queries.js';
import { conversationStateOf, summarize, type ConversationRecord } from './state.js';
import { ConversationSummary } from './summary.js';
import {
  ClaimTurnInput,
  DiscoverToolsInput,
  FinishTurnInput,
  RecordToolResultInput,
  WriteChunkInput,
} from './worker-inputs.js';

/** What a worker gets for a successful claim: its lease, and the limits of the turn. */
export const TurnGrant = events.claimed
  .pick({ turn: true, attempt: true, ttlMs: true, settingsRevision: true, tokensLeft: true })
  .extend({ lease: z.string(), traceparent: z.string().optional() });
export type TurnGrant = z.infer<typeof TurnGrant>;

const EmptyInput = z.strictObject({});

/**
 * The kind `conversation`: a stored exchange of messages with a model. A user's message opens a turn. A worker claims
 * the turn under a lease, streams the model's reply, and finishes the turn. Turns are answered one at a time.
 */
export const conversation = defineKind({
  name: 'conversation',
  plural: 'conversations',
  help: 'Talk to a model, and keep the messages',
  events,
  openingEvent: 'created',
  ownerOf: ({ owner }: ConversationRecord) => owner,
  foldVersion: 4,
  fold,
  summary: ConversationSummary,
  summarize,
  columns: ['id', 'title', 'state', 'messageCount', 'tags', 'owner', 'updatedAt'],
  decisiveEvents: ['created', 'sent', 'retried', 'claimed', 'requeued', 'called', 'decided', 'ended'],
  approvalEvents: ['decided'],
  narrate,
  lease: turnLease,
  outbox: agentMessageOutbox,
  erasure: {
    tombstone: 'deleted',
    statusOf: ({ erasure }: ConversationRecord) => erasure,
    hasDrafts: true,
    retention: { verb: 'delete', finishedAt: idleSince },
  },
  view: { service: 'persistence' },
  afterCommand,
  isUrgent: ({ name, data }: Change) => name === 'ended' && data.trigger === 'abort',
  commands: {
    // A user's commands.
    create: {
      role: 'operator',
      help: 'Create a conversation, which you then own',
      input: CreateConversationInput,
      facts: { personas: personasFact },
      create: createConversation,
      decide: createExistingConversation,
    },
    equip: {
      role: 'operator',
      help: "Change the capabilities or permissions of a conversation's agent",
      input: EquipConversationInput,
      decide: equipConversation,
    },
    send: {
      role: 'operator',
      help: 'Send a message, which opens a turn',
      input: SendMessageInput,
      blobs: 'text',
      facts: {
        budget: budgetFact,
        draft: draftFactWhen(({ whenBusy }: SendMessageInput) => whenBusy === 'interrupt'),
      },
      decide: sendMessage,
      replyFields: {
        schema: z.object({
          turn: z.int().describe("The message's index, which names its turn"),
          warning: z.string().optional().describe("The conversation's owner is near the rateLimit"),
        }),
        of: sendReplyOf,
      },
    },
    abort: {
      role: 'operator',
      help: 'End the current turn, and keep its reply so far',
      input: AbortTurnInput,
      facts: { draft: draftFact },
      decide: abortTurn,
    },
    retry: {
      role: 'operator',
      help: 'Retry a turn that did not complete',
      input: RetryTurnInput,
      facts: { budget: budgetFact },
      decide: retryTurn,
    },
    approve: {
      role: 'operator',
      help: 'Approve tool calls that wait, so that they run',
      input: ReviewToolCallsInput,
      facts: { budget: budgetFact },
      decide: approveToolCalls,
    },
    reject: {
      role: 'operator',
      help: 'Reject tool calls that wait; the model is told, and continues',
      input: ReviewToolCallsInput,
      decide: rejectToolCalls,
    },
    tell: {
      role: 'runner',
      help: "Send a message from this conversation's agent to another's; the answer comes back as a message",
      input: TellAgentInput,
      decide: tellAgent,
      recordsRefusal: { reasons: TELL_REFUSAL_REASONS, decide: recordTellRefusal },
      waitsForOutbox: true,
      replyFields: {
        schema: OutboxReplyFields.extend({
          letter: z.string(),
          turn: z.int().optional().describe('The turn that the message opened in the other conversation'),
        }),
        of: tellReplyOf,
      },
    },
    rename: {
      role: 'operator',
      help: "Change a conversation's title",
      input: RenameConversationInput,
      decide: renameConversation,
    },
    tag: { role: 'operator', help: 'Add and remove tags', input: TagConversationInput, decide: tagConversation },
    archive: {
      role: 'operator',
      help: 'Leave a conversation out of lists',
      input: EmptyInput,
      decide: archiveConversation,
    },
    unarchive: {
      role: 'operator',
      help: 'Put a conversation back in lists',
      input: EmptyInput,
      decide: unarchiveConversation,
    },
    delete: { role: 'operator', help: 'Erase a conversation for good', input: EmptyInput, decide: deleteConversation },
    import: {
      role: 'operator',
      help: 'Store a part of an old record; `wakeline import` imports a whole file',
      input: ImportConversationInput,
      blobs: 'text',
      create: beginImport,
      decide: continueImport,
    },

    // A worker's commands. `write` and `upload` store no event, so their decision only checks the lease.
    claim: {
      role: 'worker',
      help: 'For a worker: take the turn that waits',
      input: ClaimTurnInput,
      facts: { budget: budgetFact, workersHeld, agent: agentFact },
      decide: claimTurn,
      replyFields: { schema: z.object({ grant: TurnGrant.nullable() }), of: claimReplyOf },
    },
    heartbeat: { role: 'worker', help: 'For a worker: keep the lease', input: LeaseInput, decide: turnLease.heartbeat },
    write: {
      role: 'worker',
      help: 'For a worker: stream more of the reply, which adds no event',
      input: WriteChunkInput,
      decide: turnLease.heartbeat,
      replyFields: {
        schema: z.object({
          sequence: Position.describe('0 if the draft store lacks the earlier chunks: write the whole reply again'),
        }),
        of: writeChunkToDraft,
      },
    },
    upload: {
      role: 'worker',
      help: 'For a worker: store a part of a blob, which adds no event',
      input: UploadBlobPartInput,
      isUpload: true,
      decide: turnLease.heartbeat,
    },
    finish: {
      role: 'worker',
      help: 'For a worker: end the turn, or end only the lease if the reply has tool calls',
      input: FinishTurnInput,
      blobs: 'text',
      facts: { settings: toolSettingsFact, draft: draftFactWhen(({ written }: FinishTurnInput) => Boolean(written)) },
      decide: finishTurn,
    },
    discover: {
      role: 'worker',
      help: "For a worker: record the MCP tools of the conversation's agent",
      input: DiscoverToolsInput,
      decide: turnLease.whileHeld(recordMcpTools),
    },
    result: {
      role: 'worker',
      help: "For a worker: record a tool call's result",
      input: RecordToolResultInput,
      decide: turnLease.whileHeld(recordToolResult),
    },
    release: { role: 'worker', help: 'For a worker: give the turn back', input: LeaseInput, decide: turnLease.release },
  },
  queries,
});

function sendReplyOf({ state, event, facts }: CommandResult<ConversationRecord, unknown, BudgetFacts>): object {
  return { turn: event?.data.index, warning: rateLimitWarningOf(state, facts) };
}

/** The grant is null if the claim found a budget spent. The claim's event then ended the turn, and is no grant. */
function claimReplyOf({ state, event }: CommandResult<ConversationRecord>): object {
  const parsed = TurnGrant.safeParse({ ...event?.data, lease: event?.id, traceparent: state.queue[0]?.traceparent });
  return { grant: parsed.data ?? null };
}

/** This runs just after the decision has confirmed the lease, so a worker that has lost its lease streams no more. */
async function writeChunkToDraft(
  { id, input, state }: CommandResult<ConversationRecord, WriteChunkInput>,
  effects: Effects,
): Promise<object> {
  if (!state.lease) throw new Error(`The conversation ${id} took a part of a reply with no lease`);
  const { after, ...chunkFields } = input;
  const chunk = { ...chunkFields, turn: state.queue[0].turn, revision: state.revision };
  return { sequence: await effects.writeDraft(id, chunk, after) };
}

/**
 * Cleans up once a lease has ended: the reply is in the log or is void, so its draft is dropped. If the conversation
 * has finished a writing task, the entity that asked for the text is woken to collect it.
 */
function afterCommand(
  { id, input, before, state, event }: CommandResult<ConversationRecord, { lease?: string }>,
  effects: Effects,
): void {
  if (!event || state.lease) return;

  const endedLease = input.lease ?? before?.lease?.id;
  if (endedLease) effects.dropDraft(id, endedLease);

  const { serves: servedEntity } = state;
  if (servedEntity && conversationStateOf(state) === 'idle') {
    effects.wakeOutbox({ name: servedEntity.kind }, servedEntity.id);
  }
}

/** A conversation that writes for a persona, feedback or a project is erased with that entity, and never by a rule. */
function idleSince(record: ConversationRecord): string | null {
  return conversationStateOf(record) === 'idle' && !record.serves ? record.lastEventAt : null;
}
