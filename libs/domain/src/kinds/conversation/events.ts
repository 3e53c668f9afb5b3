import { z } from 'zod';
import { Content, ErrorCode, Time, Via, type ChangeOf } from '../../core/index.js';
import { StoredCapability } from '../agent/events.js';
import { ReasoningEffort } from '../settings/values.js';
import { McpTools, Permission } from './tools.js';

export const Mode = z.enum(['chat', 'build', 'feedback']);
export type Mode = z.infer<typeof Mode>;

export const MessageRole = z
  .enum(['user', 'model', 'error', 'tool', 'agent'])
  .describe("`agent` is a message that this conversation's agent has sent to another agent");

/** `interrupted` is a reply that broke off by itself, and `aborted` one that somebody stopped. */
export const Outcome = z.enum(['completed', 'aborted', 'interrupted', 'failed']);
export type Outcome = z.infer<typeof Outcome>;

export const MAX_COUNT = 1e12;
const Count = z.int().min(0).max(MAX_COUNT);
const Index = z
  .int()
  .min(0)
  .max(2 ** 31 - 1);

// Stored shapes leave out the limits on input, so that a limit can change while old events still read.
export const Said = z.object({
  text: Content,
  images: z.array(Content).optional(),
  files: z.array(z.object({ path: z.string(), content: Content })).optional(),
  system: Content.optional(),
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

export const Origin = z.object({
  fingerprint: z.string(),
  total: Index,
  originalId: z.string().optional().describe("The record's own id, where that could not be used"),
  createdAt: Time,
  updatedAt: Time,
  archived: z.boolean(),
  participatingAgents: z.array(z.string()),
  extra: Content.optional(),
});

/** How a turn went. A turn is named by the index of the user's message that it answers. */
export const TurnReport = z.object({
  turn: Index,
  attempt: z.int().describe('How many workers took it'),
  outcome: Outcome,
  error: z.object({ reason: z.string(), message: z.string() }).optional(),
  provider: z.string().optional(),
  model: z.string().optional(),
  inputTokens: Count,
  outputTokens: Count,
  estimated: z.boolean().optional().describe('The provider gave no count, so the tokens are worked out from the text'),
  durationMs: Count,
  trimmed: Index.optional().describe("How many earlier messages were left out, to fit the model's context"),
  finishReason: z
    .string()
    .optional()
    .describe('Why the model stopped. With `length` or `content-filter`, the reply is cut off'),
  warning: z.string().optional().describe('The model may have missed a part of the prompt'),
});

export const Ending = TurnReport.extend({
  /** Of its first message: the reply if it has any text, and then the error if there is one. */
  index: Index,
  text: Content.optional(),
  /** Of the worker that reported it. */
  lease: z.string().optional(),
  /** Queued turns that end with it, unanswered. */
  skipped: z.array(Index).optional(),
  /** What goes back to the agent whose message this turn answers. */
  answer: Content.optional(),
  providerData: Content.optional().describe(
    'JSON text that the model which wrote the reply gets back with it: its reasoning, signatures and ids',
  ),
  keepsMessage: z
    .boolean()
    .optional()
    .describe("The user's message did not cause the error, and stays in later prompts"),
});
export type Ending = z.infer<typeof Ending>;

export const Equipment = z.object({ capabilities: z.array(StoredCapability), permissions: z.array(Permission) });

export const StoredCall = z.object({
  call: z.string(),
  tool: z.string(),
  input: Content.describe('JSON text, as the model wrote it'),
  permission: Permission.optional(),
  state: z.enum(['allowed', 'asked', 'denied']),
  why: z.string().optional().describe('Why it is denied'),
  preview: z.string().optional().describe('For one that needs approval: the beginning of its input'),
  metadata: Content.optional().describe(
    'JSON text that the provider wants back, where the message has no `providerData`',
  ),
});
export type StoredCall = z.infer<typeof StoredCall>;

export const Sender = z.object({
  conversation: z.string(),
  agent: z.string(),
  letter: z.string(),
  hops: z.int().describe('Its place in a chain of messages between agents'),
  permissions: z.array(Permission).describe('The turn that it opens has no others'),
  answers: z.boolean().describe("It is the answer to a message of this conversation's"),
});
export type Sender = z.infer<typeof Sender>;

/** What an import can bring of a message. */
export const ImportedMessage = z.object({
  role: MessageRole,
  ...Said.pick({ text: true, images: true, files: true, system: true }).shape,
  turn: Index.optional().describe("For all but a user's message, the index of the one that it answers"),
  from: Sender.optional().describe("For a `user` message: the agent that sent it, in a person's place"),
  to: z.string().optional().describe('The conversation that an `agent` message goes to, or that refused one'),
  calls: z.array(StoredCall).optional().describe('The tools that the model asks for'),
  call: z.string().optional().describe('For a `tool` message: the call whose result it is'),
  tool: z.string().optional(),
  failed: z.boolean().optional(),
  outcome: Outcome.optional(),
  finishReason: z.string().optional().describe('Only for a reply that is cut off: `length` or `content-filter`'),
  providerData: Ending.shape.providerData,
  reason: z.string().optional().describe('For an error, its type'),
  keepsMessage: z.boolean().optional().describe("For an error: the user's message stays in later prompts"),
  extra: Content.optional().describe("The imported message's other fields, as JSON text"),
});

export const Served = z.object({ kind: z.string(), id: z.string() });

export const events = {
  created: z.object({
    owner: z.string(),
    mode: Mode,
    pool: z.string(),
    title: z.string().optional(),
    tags: z.array(z.string()),
    origin: Origin.optional(),
    messages: z.array(ImportedMessage).optional(),
    ...Equipment.partial().shape,
    persona: z.string().optional(),
    serves: Served.optional(),
  }),
  equipped: Equipment,
  /** Its agent has connected to MCP servers, and found other tools than it had before. */
  discovered: z.object({ mcpTools: McpTools }),
  /** More of a record that was too large for one event. */
  imported: z.object({ index: Index, messages: z.array(ImportedMessage) }),
  /** It opens a turn. */
  sent: Said.extend({
    index: Index,
    title: z.string().optional(),
    interrupts: Ending.optional(),
    from: Sender.optional(),
    /** Letters of the inbox that their senders no longer owe. */
    settled: z.array(z.string()).optional(),
  }),
  retried: z.object({ turn: Index }),
  /** Its id is the lease. */
  claimed: z.object({
    turn: Index,
    attempt: z.int(),
    worker: z.string(),
    agent: z.string(),
    ttlMs: z.int().min(1).max(3_600_000),
    via: Via,
    settingsRevision: z.int(),
    tokensLeft: Count.optional(),
    warning: z.string().optional(),
  }),
  /** The model has asked for tools. That ends the lease, and the turn goes on under another. */
  called: Ending.pick({
    turn: true,
    index: true,
    text: true,
    lease: true,
    inputTokens: true,
    outputTokens: true,
    durationMs: true,
    finishReason: true,
    providerData: true,
  }).extend({ calls: z.array(StoredCall) }),
  decided: z.object({ calls: z.array(z.string()), approved: z.boolean(), note: z.string().optional() }),
  returned: z.object({
    turn: Index,
    index: Index,
    call: z.string(),
    tool: z.string(),
    output: Content,
    failed: z.boolean(),
  }),
  /** An attempt to send a message to another conversation's agent. `delivered` or `refused` follows. */
  told: z.object({
    index: Index,
    to: z.string(),
    text: Content,
    capability: z.string().optional(),
    hops: z.int(),
    permissions: z.array(Permission),
    turn: Index.optional(),
    call: z.string().optional(),
  }),
  delivered: z.object({ letter: z.string(), to: z.string(), turn: Index, agent: z.string() }),
  /** With no `told` before it, the message was refused before it was stored. */
  refused: z.object({
    letter: z.string(),
    to: z.string(),
    index: Index,
    code: ErrorCode,
    reason: z.string(),
    message: z.string(),
  }),
  /** The lease ended, and the turn waits for another worker. */
  requeued: z.object({ turn: Index, trigger: z.string() }),
  ended: Ending.extend({ trigger: z.string() }),
  renamed: z.object({ title: z.string() }),
  tagged: z.object({ tags: z.array(z.string()) }),
  archived: z.object({ archived: z.boolean() }),
  /** The tombstone. It keeps the day's and the hour's tokens, or deleting a conversation would give them back to its owner. */
  deleted: z.object({
    owner: z.string(),
    day: z.string(),
    tokens: Count,
    thisHour: z.object({ hour: z.string(), tokens: Count }).optional(),
  }),
  /** Nothing is left behind the tombstone. */
  erased: z.object({}),
};

export type ConversationChange = ChangeOf<typeof events>;
