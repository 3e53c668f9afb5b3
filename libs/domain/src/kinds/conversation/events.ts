// The events in a conversation's history, and the shapes that they share. These schemas leave out the limits that
// inputs have, so that a limit can change while old events can still be read.
import { z } from 'zod';
import { TextOrBlob, ErrorCode, Time, RequestChannel, type ChangeOf, type Decision } from '../../core/index.js';
import { StoredCapability } from '../agent/events.js';
import { ReasoningEffort } from '../settings/values.js';
import { McpTools, Permission } from './tools.js';

/** What a conversation is for. The mode is also a capability of the conversation's agent. */
export const ConversationMode = z.enum(['chat', 'build', 'feedback']);
export type ConversationMode = z.infer<typeof ConversationMode>;

export const MessageRole = z
  .enum(['user', 'model', 'error', 'tool', 'agent'])
  .describe("`agent` is a message that this conversation's agent has sent to another agent");

/**
 * How a turn ended. `interrupted` is a reply that broke off by itself, and `aborted` is a reply that somebody stopped.
 */
export const TurnOutcome = z.enum(['completed', 'aborted', 'interrupted', 'failed']);
export type TurnOutcome = z.infer<typeof TurnOutcome>;

/** The most model tokens or milliseconds that an event can record. */
export const MAX_USAGE = 1e12;
export const MAX_MESSAGE_INDEX = 2 ** 31 - 1;

const UsageCount = z.int().min(0).max(MAX_USAGE);
const MessageIndex = z.int().min(0).max(MAX_MESSAGE_INDEX);

/** A message to the model, with the instruction and the settings that apply to its turn alone. */
export const UserMessage = z.object({
  text: TextOrBlob,
  images: z.array(TextOrBlob).optional(),
  files: z.array(z.object({ path: z.string(), content: TextOrBlob })).optional(),
  system: TextOrBlob.optional(),
  replySchema: z.string().optional().describe('The JSON Schema that Wakeline asked the reply to fit, as text'),
  settings: z
    .object({
      temperature: z.number(),
      maxOutputTokens: z.int(),
      contextTokens: z.int(),
      reasoningEffort: ReasoningEffort,
    })
    .partial()
    .optional(),
});

/** The old record that an imported conversation came from. */
export const ImportOrigin = z.object({
  /** A hash of the whole record. */
  fingerprint: z.string(),
  /** How many messages the record has. */
  total: MessageIndex,
  originalId: z.string().optional().describe("The record's own id, if that id could not be used"),
  createdAt: Time,
  updatedAt: Time,
  archived: z.boolean(),
  participatingAgents: z.array(z.string()),
  /** The record's other fields, as JSON text, so that an export can give them back. */
  extra: TextOrBlob.optional(),
});

/** How a turn went. A turn is named by the index of the user's message that it answers. */
export const TurnReport = z.object({
  turn: MessageIndex,
  attempt: z.int().describe('How many workers took the turn'),
  outcome: TurnOutcome,
  error: z.object({ reason: z.string(), message: z.string() }).optional(),
  provider: z.string().optional(),
  model: z.string().optional(),
  inputTokens: UsageCount,
  outputTokens: UsageCount,
  estimated: z.boolean().optional().describe('The provider gave no count, so the tokens are estimated from the text'),
  durationMs: UsageCount,
  trimmed: MessageIndex.optional().describe("How many earlier messages were left out, to fit the model's context"),
  finishReason: z
    .string()
    .optional()
    .describe('Why the model stopped. With `length` or `content-filter`, the reply is truncated'),
  warning: z.string().optional().describe('The model may have missed a part of the prompt'),
});

/** All that is stored when a turn ends: how the turn went, and the model's reply. */
export const TurnEnding = TurnReport.extend({
  /** The index of the first message that the ending adds: the reply if it has any text, and then any error. */
  index: MessageIndex,
  text: TextOrBlob.optional(),
  /** The lease of the worker that reported the ending, if a worker did. */
  lease: z.string().optional(),
  /** The queued turns that end together with this turn, unanswered. */
  skipped: z.array(MessageIndex).optional(),
  /** The text that goes back to the agent whose message opened this turn. */
  answer: TextOrBlob.optional(),
  providerData: TextOrBlob.optional().describe(
    'JSON text that goes back to the model with this reply in later prompts: its reasoning, signatures and ids',
  ),
  keepsMessage: z
    .boolean()
    .optional()
    .describe("The user's message did not cause the error, and stays in later prompts"),
});
export type TurnEnding = z.infer<typeof TurnEnding>;

/** What the command `equip` sets: the capabilities that other agents search by, and the permissions of the tools. */
export const AgentEquipment = z.object({ capabilities: z.array(StoredCapability), permissions: z.array(Permission) });

/** A model's request to run a tool. */
export const StoredToolCall = z.object({
  /** The call's id. */
  call: z.string(),
  tool: z.string(),
  input: TextOrBlob.describe('JSON text, as the model wrote it'),
  permission: Permission.optional(),
  /** `asked` means that the call waits for a person's approval. */
  state: z.enum(['allowed', 'asked', 'denied']),
  why: z.string().optional().describe('Why the call is denied'),
  preview: z.string().optional().describe('For a call that needs approval: the beginning of its input'),
  metadata: TextOrBlob.optional().describe(
    'JSON text that the provider wants back, if the message has no `providerData`',
  ),
});
export type StoredToolCall = z.infer<typeof StoredToolCall>;

/** Where a message from another conversation's agent came from. */
export const AgentMessageSender = z.object({
  conversation: z.string(),
  agent: z.string(),
  /** The message's key, which is unique among the sender's messages. */
  letter: z.string(),
  hops: z.int().describe("The message's place in a chain of messages between agents"),
  permissions: z.array(Permission).describe('The turn that the message opens has at most these permissions'),
  answers: z.boolean().describe('Whether the message answers a message that this conversation sent'),
});
export type AgentMessageSender = z.infer<typeof AgentMessageSender>;

/** The fields that an imported message can have. */
export const ImportedMessage = z.object({
  role: MessageRole,
  ...UserMessage.pick({ text: true, images: true, files: true, system: true }).shape,
  turn: MessageIndex.optional().describe("For all but a user's message: the index of the message that it answers"),
  from: AgentMessageSender.optional().describe("For a `user` message: the agent that sent it, in a person's place"),
  to: z
    .string()
    .optional()
    .describe('The conversation that an `agent` message goes to, or that refused such a message'),
  calls: z.array(StoredToolCall).optional().describe('The tools that the model asks for'),
  call: z.string().optional().describe('For a `tool` message: the call whose result it is'),
  tool: z.string().optional(),
  failed: z.boolean().optional(),
  outcome: TurnOutcome.optional(),
  finishReason: z.string().optional().describe('Only for a truncated reply: `length` or `content-filter`'),
  providerData: TurnEnding.shape.providerData,
  reason: z.string().optional().describe('For an error: its type'),
  keepsMessage: z.boolean().optional().describe("For an error: the user's message stays in later prompts"),
  extra: TextOrBlob.optional().describe("The imported message's other fields, as JSON text"),
});

/** The persona, feedback or project whose writing task a conversation runs. */
export const ServedEntity = z.object({ kind: z.string(), id: z.string() });
export type ServedEntity = z.infer<typeof ServedEntity>;

export const events = {
  /** The conversation was created, with its owner, mode and pool. */
  created: z.object({
    owner: z.string(),
    mode: ConversationMode,
    pool: z.string(),
    title: z.string().optional(),
    tags: z.array(z.string()),
    origin: ImportOrigin.optional(),
    messages: z.array(ImportedMessage).optional(),
    ...AgentEquipment.partial().shape,
    persona: z.string().optional(),
    serves: ServedEntity.optional(),
  }),
  /** The conversation's permissions or capabilities were changed. */
  equipped: AgentEquipment,
  /** The conversation's agent has connected to MCP servers, and found other tools than it had before. */
  discovered: z.object({ mcpTools: McpTools }),
  /** More messages of an imported record that was too large for one event. */
  imported: z.object({ index: MessageIndex, messages: z.array(ImportedMessage) }),
  /** A user or another agent has sent a message, which opens a turn. */
  sent: UserMessage.extend({
    index: MessageIndex,
    title: z.string().optional(),
    /** The ending of the turn that this message aborted. */
    interrupts: TurnEnding.optional(),
    from: AgentMessageSender.optional(),
    /** The keys that the inbox can forget, because their messages are no longer pending at their senders. */
    settled: z.array(z.string()).optional(),
  }),
  /** A turn was opened again. */
  retried: z.object({ turn: MessageIndex }),
  /** A worker has taken the first open turn. This event's id is the worker's lease. */
  claimed: z.object({
    turn: MessageIndex,
    attempt: z.int(),
    worker: z.string(),
    agent: z.string(),
    ttlMs: z.int().min(1).max(3_600_000),
    via: RequestChannel,
    settingsRevision: z.int(),
    tokensLeft: UsageCount.optional(),
    warning: z.string().optional(),
  }),
  /** The model has asked for tools. That ends the lease, and the turn continues under another lease. */
  called: TurnEnding.pick({
    turn: true,
    index: true,
    text: true,
    lease: true,
    inputTokens: true,
    outputTokens: true,
    durationMs: true,
    finishReason: true,
    providerData: true,
  }).extend({ calls: z.array(StoredToolCall) }),
  /** A person has approved or rejected tool calls. */
  decided: z.object({ calls: z.array(z.string()), approved: z.boolean(), note: z.string().optional() }),
  /** A tool call has its result. */
  returned: z.object({
    turn: MessageIndex,
    index: MessageIndex,
    call: z.string(),
    tool: z.string(),
    output: TextOrBlob,
    failed: z.boolean(),
  }),
  /** An attempt to send a message to another conversation's agent. `delivered` or `refused` follows. */
  told: z.object({
    index: MessageIndex,
    to: z.string(),
    text: TextOrBlob,
    capability: z.string().optional(),
    hops: z.int(),
    permissions: z.array(Permission),
    turn: MessageIndex.optional(),
    call: z.string().optional(),
  }),
  /** The receiver has taken the agent message whose key is `letter`, and opened `turn` with it. */
  delivered: z.object({ letter: z.string(), to: z.string(), turn: MessageIndex, agent: z.string() }),
  /** An agent message was refused. If no `told` comes before this event, it was refused before it was stored. */
  refused: z.object({
    letter: z.string(),
    to: z.string(),
    index: MessageIndex,
    code: ErrorCode,
    reason: z.string(),
    message: z.string(),
  }),
  /** The lease has ended, and the turn waits for another worker. */
  requeued: z.object({ turn: MessageIndex, trigger: z.string() }),
  /** A turn has ended. The event has the reply, and how the turn went. */
  ended: TurnEnding.extend({ trigger: z.string() }),
  /** The title was changed. */
  renamed: z.object({ title: z.string() }),
  /** The tags were changed. The event has all of them. */
  tagged: z.object({ tags: z.array(z.string()) }),
  /** The conversation was put into the archive, or taken out. */
  archived: z.object({ archived: z.boolean() }),
  /**
   * The tombstone. It keeps the model tokens that were used on its day and in its hour. Otherwise, deleting a
   * conversation would give those tokens back to the owner's budgets.
   */
  deleted: z.object({
    owner: z.string(),
    day: z.string(),
    tokens: UsageCount,
    thisHour: z.object({ hour: z.string(), tokens: UsageCount }).optional(),
  }),
  /** The erasure is complete: nothing is left of the events before the tombstone. */
  erased: z.object({}),
};

export type ConversationChange = ChangeOf<typeof events>;
export type ConversationData<Name extends keyof typeof events> = z.output<(typeof events)[Name]>;
export type ConversationDecision = Decision<ConversationChange>;
