import type { ReplyPart } from './provider-data.js';
import type { ModelRequest } from './requests/request.js';

export interface Generation extends ModelRequest {
  signal: AbortSignal;
  /** More of the answer, which is never reasoning. What this throws ends the generation, and is rethrown as it is. */
  onText(delta: string): void;
  /** More of the reasoning, where the provider shows it. This may throw too. */
  onReasoning?(delta: string): void;
}

export interface ToolCall {
  toolName: string;
  /** JSON text, as the model wrote it. */
  input: string;
  /** Whether the reply reached its limit before this input was complete. */
  cut?: boolean;
}

export interface Generated {
  calls?: ToolCall[];
  /** The reply's reasoning, text and calls, in order. */
  parts: ReplyPart[];
  finishReason: string;
  inputTokens: number | undefined;
  outputTokens: number | undefined;
  warning?: string | undefined;
}
