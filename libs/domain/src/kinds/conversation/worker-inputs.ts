// The inputs of the commands that a worker sends while it answers a conversation's turn. A worker claims the turn, and
// then sends the lease that it got with each later command.
import { z } from 'zod';
import {
  intBetween,
  TextOrBlob,
  DEFAULT_POOL,
  LeaseInput,
  Id,
  jsonBytes,
  boundedList,
  Name,
  Position,
  boundedText,
  TtlMs,
} from '../../core/index.js';
import { MAX_USAGE } from './events.js';
import { FailureReason } from './failures.js';
import { MessageIndex } from './input-fields.js';
import { CONVERSATION_LIMITS } from './limits.js';
import { Permission } from './tools.js';

const MAX_TOOL_NAME_CHARS = 64;
const MAX_ERROR_CHARS = 1024;

const TokenCount = intBetween(0, 1e9);

export const ClaimTurnInput = z.strictObject({
  worker: Name.describe("The name of the worker's process"),
  pool: Id.default(DEFAULT_POOL).describe("The worker's pool"),
  agent: Id.describe("A proposed id for the conversation's agent. The id to use is the reply's `entity.agent`"),
  ttlMs: TtlMs,
});
export type ClaimTurnInput = z.output<typeof ClaimTurnInput>;

/** One chunk of a reply that is being streamed. It goes to the draft store, and not to the log. */
export const WriteChunkInput = LeaseInput.extend({
  offset: intBetween(0, CONVERSATION_LIMITS.replyChars).describe(
    'Where this text begins in the reply, in UTF-16 units',
  ),
  text: boundedText(CONVERSATION_LIMITS.chunkChars).describe('The next chunk of the reply'),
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
  input: boundedText(CONVERSATION_LIMITS.callBytes),
  permission: Permission.optional(),
  metadata: boundedText(CONVERSATION_LIMITS.callBytes).optional(),
  cut: z.boolean().optional().describe("The reply's limit of tokens truncated the call's input, so the call is denied"),
});
export type RequestedToolCall = z.output<typeof RequestedToolCall>;

export const FinishTurnInput = LeaseInput.extend({
  outcome: z
    .enum(['completed', 'interrupted', 'failed'])
    .describe("How the model's reply ended. An interrupted reply broke off by itself"),
  text: TextOrBlob.optional().describe("The model's reply, or as much of it as there is"),
  written: intBetween(1, CONVERSATION_LIMITS.replyChars)
    .optional()
    .describe('In place of a long text: the length of the text that was streamed with `write`'),
  error: z
    .strictObject({ reason: FailureReason, message: boundedText(MAX_ERROR_CHARS) })
    .optional()
    .describe('What went wrong, if the reply is interrupted or failed'),
  provider: Name.optional().describe('The provider that was called'),
  model: Name.optional().describe("The provider's id for the model that was called"),
  inputTokens: TokenCount.default(0).describe('The model tokens of the prompt'),
  outputTokens: TokenCount.default(0).describe('The model tokens of the reply'),
  estimated: z.boolean().optional().describe('The provider gave no count, so the tokens are estimated from the text'),
  durationMs: intBetween(0, MAX_USAGE)
    .optional()
    .describe('How long the reply took; by default the time since the claim'),
  trimmed: MessageIndex.optional().describe("How many earlier messages were left out, to fit the model's context"),
  finishReason: Name.optional().describe(
    'Why the model stopped. With `length` or `content-filter`, the reply is truncated',
  ),
  warning: boundedText(MAX_ERROR_CHARS)
    .optional()
    .describe('A warning for the user that the model may have missed a part of the prompt'),
  providerData: TextOrBlob.optional().describe("JSON text to keep with the reply, such as the model's reasoning"),
  keepsMessage: z.boolean().optional().describe("The user's message did not cause the error"),
  calls: boundedList(RequestedToolCall, CONVERSATION_LIMITS.calls)
    .min(1)
    .refine(
      (calls) => jsonBytes(calls) <= CONVERSATION_LIMITS.callBytes,
      `must be at most ${CONVERSATION_LIMITS.callBytes / 1024} KiB`,
    )
    .optional()
    .describe('The tools that the model asks for, each with the permission that it needs. The turn then continues'),
});
export type FinishTurnInput = z.output<typeof FinishTurnInput>;

export const DiscoverToolsInput = LeaseInput.extend({
  mcpTools: z
    .partialRecord(Permission, boundedList(boundedText(MAX_TOOL_NAME_CHARS), CONVERSATION_LIMITS.mcpTools))
    .describe("The tools' names, by the permission that each tool needs"),
});
export type DiscoverToolsInput = Omit<z.output<typeof DiscoverToolsInput>, 'lease'>;

export const RecordToolResultInput = LeaseInput.extend({
  call: Name.describe('The id of the tool call, which must be the first that has no result'),
  output: boundedText(CONVERSATION_LIMITS.resultChars).describe('The result that the model is shown'),
  failed: z.boolean().default(false).describe('Whether the call failed'),
});
export type RecordToolResultInput = Omit<z.output<typeof RecordToolResultInput>, 'lease'>;
