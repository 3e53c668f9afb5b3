import type { LanguageModelV3StreamPart } from '@ai-sdk/provider';
import { BadReplyError, UnfinishedStreamError } from '../errors/stream-errors.js';
import type { GenerationResult } from '../inference/generation.js';
import { parseJsonObject } from './parse-json-object.js';
import type { ReplyCollector } from './reply-collector.js';
import { validTokenCountOf } from './token-count.js';

type FinishPart = Extract<LanguageModelV3StreamPart, { type: 'finish' }>;

/**
 * Builds the result of a model's reply once its stream has finished. It corrects the finish reason where providers
 * differ, marks a tool call that the limit of tokens truncated, and drops the calls that must not run.
 */
export function generationResultOf(
  finish: FinishPart,
  reply: ReplyCollector,
  maxOutputTokens = Infinity,
): GenerationResult {
  const inputTokens = validTokenCountOf(finish.usage.inputTokens.total);
  const outputTokens = validTokenCountOf(finish.usage.outputTokens.total);
  const lastCall = reply.calls.at(-1);
  const lastInput = lastCall?.isFinished ? parseJsonObject(lastCall.input) : undefined;

  // Some servers report `tool-calls`, and not `length`, when the limit has truncated a call.
  let finishReason = finishReasonOf(finish);
  const hasReachedLimit = (outputTokens ?? 0) >= maxOutputTokens;
  if (finishReason === 'tool-calls' && !lastInput && hasReachedLimit) finishReason = 'length';

  // The libraries give `{}` for an input that was truncated before it began.
  const lacksLastInput = Object.keys(lastInput ?? {}).length === 0;
  const truncatedCall = finishReason === 'length' && lacksLastInput ? lastCall : undefined;

  // No call of a reply that a content filter has stopped may run.
  const keptCalls =
    finishReason === 'content-filter' ? [] : reply.calls.filter((call) => call.isFinished || call === truncatedCall);
  const keptCallParts = new Set(keptCalls.map(({ part }) => part));
  const parts = reply.parts.filter((part) => part.type !== 'call' || keptCallParts.has(part));
  const calls = keptCalls.map((call) => ({
    toolName: call.toolName,
    input: call.input,
    isTruncated: call === truncatedCall,
  }));

  return { finishReason, inputTokens, outputTokens, usage: finish.usage, parts, ...(calls.length > 0 && { calls }) };
}

/** `raw` is the provider's own word for the reason, and `unified` is the AI SDK's. */
function finishReasonOf({ finishReason: { unified, raw }, usage }: FinishPart): string {
  // The libraries for Gemini and Bedrock make up a finish part when a stream just ends. Only a real finish has `raw`.
  if (raw === undefined && (unified === 'other' || unified === 'error')) {
    throw new UnfinishedStreamError('The stream had no finish reason');
  }
  if (unified === 'error') throw new BadReplyError(`The model stopped with ${raw}`, usage);

  // Bedrock and Mistral have words of their own for a reply that has filled the context.
  return raw === 'model_context_window_exceeded' || raw === 'model_length' ? 'length' : unified;
}
