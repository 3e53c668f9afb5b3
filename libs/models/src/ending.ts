import type { LanguageModelV3StreamPart } from '@ai-sdk/provider';
import { BadReply, Unfinished } from './diagnosis.js';
import type { Generated } from './generation.js';
import { jsonObjectIn } from './provider-data.js';
import type { ReplyCollector } from './reply-collector.js';
import { asCount } from './usage.js';

type Finish = Extract<LanguageModelV3StreamPart, { type: 'finish' }>;

/** What a reply came to, once its stream has finished. `limit` is the most tokens that it was allowed. */
export function resultOf(finish: Finish, reply: ReplyCollector, limit = Infinity): Generated {
  const inputTokens = asCount(finish.usage.inputTokens.total);
  const outputTokens = asCount(finish.usage.outputTokens.total);
  let finishReason = finishReasonOf(finish);
  const lastCall = reply.calls.at(-1);
  const lastInput = lastCall?.isFinished ? jsonObjectIn(lastCall.input) : undefined;
  // Some servers report tool calls, and not the limit, when the limit has cut a call.
  if (finishReason === 'tool-calls' && !lastInput && (outputTokens ?? 0) >= limit) finishReason = 'length';
  // The libraries give `{}` for an input that was cut before it began.
  const cutCall = finishReason === 'length' && Object.keys(lastInput ?? {}).length === 0 ? lastCall : undefined;
  // No call of a reply that a filter has stopped may run.
  const keptCalls =
    finishReason === 'content-filter' ? [] : reply.calls.filter((call) => call.isFinished || call === cutCall);
  const calls = keptCalls.map((call) => ({ toolName: call.toolName, input: call.input, cut: call === cutCall }));
  const keptParts = new Set(keptCalls.map(({ part }) => part));
  const parts = reply.parts.filter((part) => part.type !== 'call' || keptParts.has(part));
  return { finishReason, inputTokens, outputTokens, parts, ...(calls.length > 0 && { calls }) };
}

function finishReasonOf({ finishReason: { unified, raw } }: Finish): string {
  // The libraries for Gemini and Bedrock make up a finish part when a stream just ends. Only a real one has `raw`.
  if (raw === undefined && (unified === 'other' || unified === 'error')) {
    throw new Unfinished('The stream had no finish reason');
  }
  if (unified === 'error') throw new BadReply(`The model stopped with ${raw}`);
  // Bedrock and Mistral have words of their own for a reply that has filled the context.
  return raw === 'model_context_window_exceeded' || raw === 'model_length' ? 'length' : unified;
}
