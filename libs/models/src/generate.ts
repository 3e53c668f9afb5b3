import { setTimeout as sleep } from 'node:timers/promises';
import { attempt } from './attempt.js';
import type { Chosen } from './chosen.js';
import { diagnose, type Trouble } from './diagnosis.js';
import { failureOf } from './failures.js';
import type { Generation, Generated } from './generation.js';
import { lostInputWarning } from './lost-input.js';
import { lowerLimit } from './usage.js';

export { ContextTooLong } from './failures.js';

const RETRY_POLICY = { tries: 4, backoffMs: 500, maxWaitMs: 60_000, silenceMs: 300_000 };
export type RetryPolicy = typeof RETRY_POLICY;

const TRANSIENT: readonly Trouble[] = ['busy', 'unreachable', 'cut'];

/** Streams one reply. It tries again only while no text has been delivered, so that none is delivered twice. */
export async function generate(
  chosen: Chosen,
  generation: Generation,
  policy: Partial<RetryPolicy> = {},
): Promise<Generated> {
  const { tries: maxTries, backoffMs, maxWaitMs, silenceMs } = { ...RETRY_POLICY, ...policy };
  const { prompt, signal } = generation;
  let { maxOutputTokens } = generation;
  let spoke = false;
  let callerFailed = false;
  const tellCaller = (tell: () => void): void => {
    try {
      tell();
    } catch (error) {
      callerFailed = true;
      throw error;
    }
  };
  const onText = (delta: string): void => {
    spoke = true;
    tellCaller(() => generation.onText(delta));
  };
  const onReasoning = (delta: string): void => tellCaller(() => generation.onReasoning?.(delta));

  for (let tries = 1; ;) {
    signal.throwIfAborted();
    try {
      const generated = await attempt(chosen, { ...generation, maxOutputTokens, onText, onReasoning }, silenceMs);
      // The other providers refuse a prompt that is too long.
      const warning = chosen.provider === 'openai-compatible' && lostInputWarning(prompt, generated.inputTokens);
      return warning ? { ...generated, warning } : generated;
    } catch (error) {
      signal.throwIfAborted();
      if (callerFailed) throw error;
      const diagnosis = diagnose(error);
      const { trouble, retryAfterMs } = diagnosis;
      const lower = spoke ? undefined : lowerLimit(maxOutputTokens, diagnosis);
      if (lower) {
        maxOutputTokens = lower;
        continue;
      }
      if (spoke || tries >= maxTries || !TRANSIENT.includes(trouble))
        throw failureOf(error, { chosen, prompt, tries, spoke });
      const waitMs = retryAfterMs ?? backoffMs * 2 ** (tries - 1) * (0.75 + Math.random() / 2);
      await sleep(Math.min(waitMs, maxWaitMs), undefined, { signal }).catch(() => undefined);
      tries++;
    }
  }
}
