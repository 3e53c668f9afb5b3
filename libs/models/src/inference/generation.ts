import type { LanguageModelV3Usage } from '@ai-sdk/provider';
import type { CallOpener } from '../metering/meter.js';
import type { ReplyPart } from '../replies/provider-data.js';
import type { ModelRequest } from '../requests/model-request.js';

/** The input of `generate`: a request to a model, with the callbacks that receive the reply as it streams. */
export interface GenerationRequest extends ModelRequest, ReplyListener {
  signal: AbortSignal;
  /** Reserves each request's cost in the ledger. */
  opener?: CallOpener | undefined;
  /** Called before each request, with the limit that a cap has put on its output, if there is one. */
  onCapLimit?(limit: { tokens: number; cap: string } | undefined): void;
}

/** An error that a callback throws ends the generation, and `generate` rethrows it unchanged. */
export interface ReplyListener {
  /** Receives the next piece of the answer. Reasoning is never part of the answer. */
  onText(delta: string): void;
  /** Receives the next piece of the reasoning, if the provider shows it. */
  onReasoning?(delta: string): void;
}

/** What `generate` returns. The answer's text is not here, because `onText` has already received it. */
export interface GenerationResult {
  calls?: ToolCall[];
  /** The reply's reasoning, text and tool calls, in order. */
  parts: ReplyPart[];
  finishReason: string;
  /** The token counts are undefined if the provider gave none. */
  inputTokens: number | undefined;
  outputTokens: number | undefined;
  /** All the counts that the provider gave, for the ledger. */
  usage: LanguageModelV3Usage;
  /** For the user, if the server seems to have truncated the prompt. */
  warning?: string | undefined;
}

export interface ToolCall {
  toolName: string;
  /** JSON text, as the model wrote it. */
  input: string;
  /** Whether the reply reached its limit of tokens before this input was complete. */
  isTruncated?: boolean;
}
