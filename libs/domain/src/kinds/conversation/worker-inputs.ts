// The inputs of the commands that a worker sends while it answers a conversation's turn. A worker claims the turn, and
// then sends the lease that it got with each later command.
import { z } from 'zod';
import {
  between,
  Content,
  DEFAULT_POOL,
  Held,
  Id,
  jsonBytes,
  list,
  Name,
  Position,
  text,
  TtlMs,
} from '../../core/index.js';
import { MAX_USAGE } from './events.js';
import { FailureReason } from './failures.js';
import { MessageIndex } from './input-fields.js';
import { CONVERSATION_LIMITS } from './limits.js';
import { Permission } from './tools.js';

const MAX_TOOL_NAME_CHARS = 64;
const MAX_ERROR_CHARS = 1024;

const TokenCount = between(0, 1e9);

export const ClaimTurnInput = z.strictObject({
  worker: Name.describe("The name of the worker's process"),
  pool: Id.default(DEFAULT_POOL).describe("The worker's pool"),
  agent: Id.describe("A proposed id for the conversation's agent. The id to use is the reply's `entity.agent`"),
  ttlMs: TtlMs,
});
export type ClaimTurnInput = z.output<typeof ClaimTurnInput>;

/** One chunk of a reply that is being streamed. It goes to the draft store, and not to the log. */
export const WriteChunkInput = Held.extend({
  offset: between(0, CONVERSATION_LIMITS.replyChars).describe('Where this text begins in the reply, in UTF-16 units'),
  text: text(CONVERSATION_LIMITS.chunkChars),
  after: Position.default(0).describe('The `sequence` in the reply to the previous write'),
  call: z
    .strictObject({ provider: Name, model: Name, inputTokens: TokenCount, trimmed: MessageIndex.optional() })
    .optional()
    .describe('With offset 0: what to record about the model call if the turn is aborted'),
});
export type WriteChunkInput = z.output<typeof WriteChunkInput>;

/** A tool call as the model made it, before Wakeline has decided whether it may run. */
const RequestedToolCall = z.strictObject({
  tool: Name,
  input: text(CONVERSATION_LIMITS.callBytes),
  permission: Permission.optional(),
  metadata: text(CONVERSATION_LIMITS.callBytes).optional(),
  cut: z.boolean().optional().describe("The reply's limit of tokens truncated the call's input, so the call is denied"),
});
export type RequestedToolCall = z.output<typeof RequestedToolCall>;

export const FinishTurnInput = Held.extend({
  outcome: z.enum(['completed', 'interrupted', 'failed']),
  text: Content.optional(),
  written: between(1, CONVERSATION_LIMITS.replyChars)
    .optional()
    .describe('In place of a long text: the length of the text that was streamed with `write`'),
  error: z.strictObject({ reason: FailureReason, message: text(MAX_ERROR_CHARS) }).optional(),
  provider: Name.optional(),
  model: Name.optional(),
  inputTokens: TokenCount.default(0),
  outputTokens: TokenCount.default(0),
  estimated: z.boolean().optional(),
  durationMs: between(0, MAX_USAGE).optional(),
  trimmed: MessageIndex.optional(),
  finishReason: Name.optional(),
  warning: text(MAX_ERROR_CHARS).optional(),
  providerData: Content.optional().describe("JSON text to keep with the reply, such as the model's reasoning"),
  keepsMessage: z.boolean().optional().describe("The user's message did not cause the error"),
  calls: list(RequestedToolCall, CONVERSATION_LIMITS.calls)
    .min(1)
    .refine(
      (calls) => jsonBytes(calls) <= CONVERSATION_LIMITS.callBytes,
      `must be at most ${CONVERSATION_LIMITS.callBytes / 1024} KiB`,
    )
    .optional()
    .describe('The tools that the model asks for, each with the permission that it needs. The turn then continues'),
});
export type FinishTurnInput = z.output<typeof FinishTurnInput>;

export const DiscoverToolsInput = Held.extend({
  mcpTools: z
    .partialRecord(Permission, list(text(MAX_TOOL_NAME_CHARS), CONVERSATION_LIMITS.mcpTools))
    .describe("The tools' names, by the permission that each tool needs"),
});
export type DiscoverToolsInput = Omit<z.output<typeof DiscoverToolsInput>, 'lease'>;

export const RecordToolResultInput = Held.extend({
  call: Name,
  output: text(CONVERSATION_LIMITS.resultChars),
  failed: z.boolean().default(false),
});
export type RecordToolResultInput = Omit<z.output<typeof RecordToolResultInput>, 'lease'>;
