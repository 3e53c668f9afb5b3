import { setTimeout as sleep } from 'node:timers/promises';
import type {
  LanguageModelV3CallOptions,
  LanguageModelV3FunctionTool,
  LanguageModelV3Prompt,
  LanguageModelV3ToolCall,
} from '@ai-sdk/provider';
import { attempt } from './attempt.js';
import { diagnose, type Trouble } from './diagnosis.js';
import { failureOf } from './failures.js';
import type { Chosen } from './models.js';

export { ContextTooLong } from './failures.js';

export interface Generation {
  prompt: LanguageModelV3Prompt;
  tools?: LanguageModelV3FunctionTool[] | undefined;
  temperature?: number | undefined;
  maxOutputTokens?: number | undefined;
  responseFormat?: LanguageModelV3CallOptions['responseFormat'];
  signal: AbortSignal;
  /** What this throws ends the generation, and is rethrown as it is. */
  onText(delta: string): void;
}

export type ToolCall = LanguageModelV3ToolCall;

export interface Generated {
  calls?: ToolCall[];
  finishReason: string;
  inputTokens: number | undefined;
  outputTokens: number | undefined;
}

const PATIENCE = { tries: 4, backoffMs: 500, maxWaitMs: 60_000, silenceMs: 300_000 };
export type Patience = typeof PATIENCE;

const PASSING: readonly Trouble[] = ['busy', 'unreachable', 'cut'];

/** Streams one reply. It tries again only while no text has been delivered, so that none is delivered twice. */
export async function generate(
  chosen: Chosen,
  generation: Generation,
  patience: Partial<Patience> = {},
): Promise<Generated> {
  const { tries: most, backoffMs, maxWaitMs, silenceMs } = { ...PATIENCE, ...patience };
  const { prompt, signal } = generation;
  let spoke = false;
  let callerFailed = false;
  const onText = (delta: string): void => {
    spoke = true;
    try {
      generation.onText(delta);
    } catch (error) {
      callerFailed = true;
      throw error;
    }
  };

  for (let tries = 1; ; tries++) {
    signal.throwIfAborted();
    try {
      return await attempt(chosen.model, { ...generation, onText }, silenceMs);
    } catch (error) {
      signal.throwIfAborted();
      if (callerFailed) throw error;
      const { trouble, retryAfterMs } = diagnose(error);
      if (spoke || tries >= most || !PASSING.includes(trouble))
        throw failureOf(error, { chosen, prompt, tries, spoke });
      const waitMs = retryAfterMs ?? backoffMs * 2 ** (tries - 1) * (0.75 + Math.random() / 2);
      await sleep(Math.min(waitMs, maxWaitMs), undefined, { signal }).catch(() => undefined);
    }
  }
}
