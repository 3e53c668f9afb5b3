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
  /** Each image is in base64, alone or as a data URL. */
  images: z.array(TextOrBlob).optional(),
  files: z.array(z.object({ path: z.string(), content: TextOrBlob })).optional(),
  /** This system instruction is present if the sender gave one for this turn. */
  system: TextOrBlob.optional(),
  replySchema: z.string().optional().describe('The JSON Schema that Wakeline asked the reply to fit, as text'),
  /** These values replace the pool's settings for this turn. */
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
  /** These are the ids of the agents that the old record names as having taken part. */
  participatingAgents: z.array(z.string()),
  /** The record's other fields, as JSON text, so that an export can give them back. */
  extra: TextOrBlob.optional(),
});

/** How a turn went. A turn is named by the index of the user's message that it answers. */
export const TurnReport = z.object({
  turn: MessageIndex,
  attempt: z.int().describe('How many workers took the turn'),
  outcome: TurnOutcome,
  /** This is present if something went wrong. `reason` is a code from `FailureReason`, and `message` is for people. */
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
  /** The tool needs this permission. It is absent if the worker knows no such tool. */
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
  /** This is the agent message's key, which is unique among the sender's messages. `letter` is its stored name. */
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
  tool: z.string().optional().describe("For a `tool` message: the tool's name"),
  failed: z.boolean().optional().describe('For a `tool` message: whether the call failed'),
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
    /** This is present only for an imported conversation. */
    origin: ImportOrigin.optional(),
    /** An imported conversation begins with these messages. The events `imported` have any others. */
    messages: z.array(ImportedMessage).optional(),
    ...AgentEquipment.partial().shape,
    /** This is the id of the persona that answers, if one does. */
    persona: z.string().optional(),
    /** This is present if the conversation exists only to run a writing task for that entity. */
    serves: ServedEntity.optional(),
  }),
  /** The conversation's permissions or capabilities were changed. */
  equipped: AgentEquipment,
  /** The conversation's agent has connected to MCP servers, and found other tools than it had before. */
  discovered: z.object({ mcpTools: McpTools }),
  /** More messages of an imported record that was too large for one event. */
  imported: z.object({
    /** This is the index of the first of these messages in the conversation. */
    index: MessageIndex,
    messages: z.array(ImportedMessage),
  }),
  /** A user or another agent has sent a message, which opens a turn. */
  sent: UserMessage.extend({
    /** The message has this index in the conversation, which also names the turn that it opens. */
    index: MessageIndex,
    /** This is present if the conversation had no title, and takes one from this message. */
    title: z.string().optional(),
    /** The ending of the turn that this message aborted. */
    interrupts: TurnEnding.optional(),
    /** This is present if the message is an agent message, and not a person's. */
    from: AgentMessageSender.optional(),
    /** The keys that the inbox can forget, because their messages are no longer pending at their senders. */
    settled: z.array(z.string()).optional(),
  }),
  /** A turn was opened again. */
  retried: z.object({ turn: MessageIndex }),
  /** A worker has taken the first open turn. This event's id is the worker's lease. */
  claimed: z.object({
    turn: MessageIndex,
    /** Attempts count from 1. A claim that continues the turn after tool calls keeps the same number. */
    attempt: z.int(),
    /** This is the name of the worker's process. */
    worker: z.string(),
    /** The worker answers as the agent with this id, and registers that agent if it must. */
    agent: z.string(),
    ttlMs: z.int().min(1).max(3_600_000),
    via: RequestChannel,
    /** The pool's settings were at this revision when the turn was claimed. */
    settingsRevision: z.int(),
    /** The tightest budget has this many model tokens left. This is absent if no budget has a limit. */
    tokensLeft: UsageCount.optional(),
    /** This is present if the owner is near its hourly limit of model tokens. */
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
  decided: z.object({
    /** These are the ids of the tool calls. */
    calls: z.array(z.string()),
    approved: z.boolean(),
    note: z.string().optional(),
  }),
  /** A tool call has its result. */
  returned: z.object({
    turn: MessageIndex,
    /** The result is stored as a `tool` message with this index. */
    index: MessageIndex,
    /** This is the id of the tool call. */
    call: z.string(),
    tool: z.string(),
    output: TextOrBlob,
    failed: z.boolean(),
  }),
  /** An agent message was stored, to be sent to another conversation's agent. `delivered` or `refused` follows. */
  told: z.object({
    index: MessageIndex,
    /** This is the id of the receiving conversation. */
    to: z.string(),
    text: TextOrBlob,
    /** If this is present, a receiver that lacks this capability or tool refuses the message. */
    capability: z.string().optional(),
    /** This is the message's place in a chain of messages between agents, from 1. */
    hops: z.int(),
    /** The turn that the message opens at the receiver has at most these permissions. */
    permissions: z.array(Permission),
    /** `turn` and `call` name the tool call that sent the message. Both are absent if a person sent it. */
    turn: MessageIndex.optional(),
    call: z.string().optional(),
  }),
  /** The receiver has taken the agent message whose key is `letter`, and opened `turn` with it. */
  delivered: z.object({
    letter: z.string(),
    to: z.string(),
    turn: MessageIndex,
    /** This is the id of the receiving conversation's agent. */
    agent: z.string(),
  }),
  /** An agent message was refused. If no `told` comes before this event, it was refused before it was stored. */
  refused: z.object({
    /** This is the agent message's key. */
    letter: z.string(),
    to: z.string(),
    /** The refusal is stored as an `error` message with this index. */
    index: MessageIndex,
    code: ErrorCode,
    /**
     * `code` is the class of the refusal, `reason` is its exact code, such as `hop_limit`, and `message` is for people.
     */
    reason: z.string(),
    message: z.string(),
  }),
  /** The lease has ended, and the turn waits for another worker. */
  requeued: z.object({
    turn: MessageIndex,
    /** The worker gave up the lease (`report`), fell silent (`lease_expired`), or a restore voided it (`restored`). */
    trigger: z.string(),
  }),
  /** A turn has ended. The event has the reply, and how the turn went. */
  ended: TurnEnding.extend({
    /**
     * This code says what ended the turn: the worker's `report`, a user's `abort`, a spent `budget`, or `lease_expired`
     * once too many workers have fallen silent.
     */
    trigger: z.string(),
  }),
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
    /** The conversation last used model tokens on this UTC day, and `tokens` is how many it used on that day. */
    day: z.string(),
    tokens: UsageCount,
    /** This is the same count for the last UTC hour in which the conversation used model tokens. */
    thisHour: z.object({ hour: z.string(), tokens: UsageCount }).optional(),
  }),
  /** The erasure is complete: nothing is left of the events before the tombstone. */
  erased: z.object({}),
};

export type ConversationChange = ChangeOf<typeof events>;
export type ConversationData<Name extends keyof typeof events> = z.output<(typeof events)[Name]>;
export type ConversationDecision = Decision<ConversationChange>;
