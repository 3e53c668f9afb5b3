import type { LanguageModelV3, LanguageModelV3StreamPart } from '@ai-sdk/provider';
import { Silence, Unfinished } from './diagnosis.js';
import type { Generated, Generation, ToolCall } from './generate.js';
import { onBytes } from './provider-fetch.js';
import { asCount } from './usage.js';

type Finish = Extract<LanguageModelV3StreamPart, { type: 'finish' }>;

/** How long a finished stream has to end by itself, which keeps its connection for the next turn. */
const LINGER_MS = 1000;

/** One request to a model. It ends on an abort or on silence, whether or not the model heeds its signal. */
export async function attempt(model: LanguageModelV3, generation: Generation, silenceMs: number): Promise<Generated> {
  const { prompt, tools, temperature, maxOutputTokens, responseFormat, signal } = generation;
  const request = new AbortController();
  const cancel = (): void => request.abort();
  const cancelled = new Promise<never>((_, reject) =>
    request.signal.addEventListener('abort', () => reject(request.signal.reason as Error)),
  );
  const silence = setTimeout(() => request.abort(new Silence(`nothing came for ${silenceMs / 1000} s`)), silenceMs);
  onBytes(request.signal, () => silence.refresh());
  signal.addEventListener('abort', cancel);

  async function read(): Promise<Generated> {
    const { stream } = await model.doStream({
      prompt,
      tools,
      temperature,
      maxOutputTokens,
      responseFormat,
      abortSignal: request.signal,
    });
    const [reader, calls] = [stream.getReader(), [] as ToolCall[]];
    void cancelled.catch(() => reader.cancel()).catch(() => undefined);
    for (;;) {
      const { done, value: part } = await reader.read();
      request.signal.throwIfAborted();
      if (done) throw new Unfinished('The stream had no finish part');
      silence.refresh();
      if (part.type === 'text-delta' && part.delta) generation.onText(part.delta);
      if (part.type === 'tool-call' && !part.providerExecuted) calls.push(part);
      if (part.type === 'error') throw part.error;
      if (part.type === 'finish') {
        const generated = resultOf(part);
        const linger = setTimeout(cancel, LINGER_MS).unref();
        const ended = (): void => clearTimeout(linger);
        reader.read().then((next) => next.done && ended(), ended);
        return calls.length > 0 ? { ...generated, calls } : generated;
      }
    }
  }

  try {
    return await Promise.race([cancelled, read()]);
  } catch (error) {
    cancel();
    throw error;
  } finally {
    clearTimeout(silence);
    signal.removeEventListener('abort', cancel);
  }
}

function resultOf({ finishReason: { unified, raw }, usage }: Finish): Generated {
  // The libraries for Gemini and Bedrock make up a finish part when a stream just ends. Only a real one has `raw`.
  if (raw === undefined && (unified === 'other' || unified === 'error')) {
    throw new Unfinished('The stream had no finish reason');
  }
  if (unified === 'error') throw new Error(`The model stopped with ${raw}`);
  return {
    finishReason: unified,
    inputTokens: asCount(usage.inputTokens.total),
    outputTokens: asCount(usage.outputTokens.total),
  };
}
