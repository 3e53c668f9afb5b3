import type { Chosen } from './chosen.js';
import { Silence, Unfinished } from './diagnosis.js';
import { resultOf } from './ending.js';
import type { Generated, Generation } from './generation.js';
import { onBytes } from './provider-fetch.js';
import { ReplyCollector } from './reply-collector.js';
import { callOptionsFor } from './requests/call-options.js';

/** How long a finished stream has to end by itself, which keeps its connection for the next turn. */
const LINGER_MS = 1000;

/** One request to a model. It ends on an abort or on silence, whether or not the model heeds its signal. */
export async function attempt(chosen: Chosen, generation: Generation, silenceMs: number): Promise<Generated> {
  const { signal } = generation;
  const request = new AbortController();
  const cancel = (): void => request.abort();
  const cancelled = new Promise<never>((_, reject) =>
    request.signal.addEventListener('abort', () => reject(request.signal.reason as Error)),
  );
  const silence = setTimeout(() => request.abort(new Silence(`nothing came for ${silenceMs / 1000} s`)), silenceMs);
  onBytes(request.signal, () => silence.refresh());
  signal.addEventListener('abort', cancel);

  async function read(): Promise<Generated> {
    const options = await callOptionsFor(chosen, generation);
    const { stream } = await chosen.model.doStream({ ...options, abortSignal: request.signal });
    const reader = stream.getReader();
    const reply = new ReplyCollector(generation);
    void cancelled.catch(() => reader.cancel()).catch(() => undefined);
    for (;;) {
      const { done, value: part } = await reader.read();
      request.signal.throwIfAborted();
      if (done) throw new Unfinished('The stream had no finish part');
      silence.refresh();
      reply.take(part);
      if (part.type === 'error') throw part.error;
      if (part.type === 'finish') {
        const generated = resultOf(part, reply, generation.maxOutputTokens);
        const linger = setTimeout(cancel, LINGER_MS).unref();
        const ended = (): void => clearTimeout(linger);
        reader.read().then((next) => next.done && ended(), ended);
        return generated;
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
