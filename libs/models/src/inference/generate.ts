import { setTimeout as sleep } from 'node:timers/promises';
import { diagnose, type Diagnosis, type ProviderProblem } from '../errors/diagnose.js';
import { toAgentError } from '../errors/to-agent-error.js';
import { reserveReply } from '../metering/metered-reply.js';
import { truncatedPromptWarningOf } from '../replies/truncated-prompt.js';
import type { ChosenModel } from '../selection/chosen-model.js';
import type { GenerationRequest, GenerationResult, ReplyListener } from './generation.js';
import { lowerOutputLimit } from './output-limit.js';

export interface RetryPolicy {
  /** The maximum number of tries, including the first. */
  tries: number;
  /** The wait before the first retry. Each later wait is twice as long. */
  backoffMs: number;
  /** The longest wait between tries, even if the provider asks for more. */
  maxWaitMs: number;
  /** How long the provider may send no bytes before the request is cancelled. */
  silenceMs: number;
}

const DEFAULT_POLICY: RetryPolicy = { tries: 4, backoffMs: 500, maxWaitMs: 60_000, silenceMs: 300_000 };
const TRANSIENT_PROBLEMS: readonly ProviderProblem[] = ['busy', 'unreachable', 'unfinished-stream'];

/**
 * Streams one reply from a model to the request's callbacks. A transient failure is retried, but only while no text has
 * been delivered, so that no text is delivered twice.
 *
 * A failure of the provider is thrown as an `AgentError`. An abort's reason and a callback's error are thrown
 * unchanged.
 */
export async function generate(
  chosen: ChosenModel,
  request: GenerationRequest,
  policyOverrides: Partial<RetryPolicy> = {},
): Promise<GenerationResult> {
  const policy = { ...DEFAULT_POLICY, ...policyOverrides };
  const { prompt, signal } = request;
  const delivery = new DeliveryTracker(request);
  const { onText, onReasoning } = delivery;
  let { maxOutputTokens } = request;
  let tries = 1;

  for (;;) {
    signal.throwIfAborted();
    const reply = await reserveReply(chosen, { ...request, maxOutputTokens, onText, onReasoning });
    try {
      const result = await reply.request(policy.silenceMs);
      // The other providers refuse a prompt that is too long, and never truncate it.
      const warning = chosen.provider === 'openai-compatible' && truncatedPromptWarningOf(prompt, result.inputTokens);
      return warning ? { ...result, warning } : result;
    } catch (error) {
      signal.throwIfAborted();
      if (delivery.hasCallbackThrown) throw error;
      const { hasDeliveredText } = delivery;
      const diagnosis = diagnose(error);

      // A limit that the provider refused as too high is lowered at once, and the request does not count as a try.
      const lowerLimit = hasDeliveredText ? undefined : lowerOutputLimit(reply.maxOutputTokens, diagnosis);
      if (lowerLimit) {
        maxOutputTokens = lowerLimit;
        continue;
      }

      if (hasDeliveredText || tries >= policy.tries || !TRANSIENT_PROBLEMS.includes(diagnosis.problem)) {
        throw toAgentError(error, { chosen, prompt, tries, hasDeliveredText });
      }
      // An abort ends the wait, and the top of the loop then throws the abort's own reason.
      await sleep(retryDelayMsOf(diagnosis, tries, policy), undefined, { signal }).catch(() => undefined);
      tries++;
    }
  }
}

function retryDelayMsOf({ retryAfterMs }: Diagnosis, tries: number, { backoffMs, maxWaitMs }: RetryPolicy): number {
  const jitter = 0.75 + Math.random() / 2;
  const delayMs = retryAfterMs ?? backoffMs * 2 ** (tries - 1) * jitter;
  return Math.min(delayMs, maxWaitMs);
}

/** Passes a reply on to the caller's callbacks, and records the two things that rule out a retry. */
class DeliveryTracker implements ReplyListener {
  hasDeliveredText = false;
  hasCallbackThrown = false;

  constructor(private readonly caller: ReplyListener) {}

  readonly onText = (delta: string): void => {
    this.hasDeliveredText = true;
    this.runCallback(() => this.caller.onText(delta));
  };

  readonly onReasoning = (delta: string): void => {
    this.runCallback(() => this.caller.onReasoning?.(delta));
  };

  private runCallback(callback: () => void): void {
    try {
      callback();
    } catch (error) {
      this.hasCallbackThrown = true;
      throw error;
    }
  }
}
