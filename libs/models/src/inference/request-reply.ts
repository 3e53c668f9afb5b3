import { SilenceTimeoutError, UnfinishedStreamError } from '../errors/stream-errors.js';
import { onBytesReceived } from '../providers/provider-fetch.js';
import { generationResultOf } from '../replies/generation-result.js';
import { ReplyCollector } from '../replies/reply-collector.js';
import { callOptionsOf } from '../requests/call-options.js';
import type { ChosenModel } from '../selection/chosen-model.js';
import type { GenerationRequest, GenerationResult } from './generation.js';

/** How long a stream may take to close after its finish part. */
const STREAM_CLOSE_TIMEOUT_MS = 1000;

/** The controls of a request that is under way. */
interface OpenRequest {
  controller: AbortController;
  /** Rejects when the controller aborts. */
  aborted: Promise<never>;
  resetSilenceTimer: () => void;
}

/**
 * Makes one request to a model, with no retry, and streams the reply to the request's callbacks. It rejects on an
 * abort, or after `silenceMs` with nothing from the provider, even if the model ignores its abort signal.
 */
export async function requestReply(
  chosen: ChosenModel,
  request: GenerationRequest,
  silenceMs: number,
): Promise<GenerationResult> {
  const controller = new AbortController();
  const cancel = (): void => controller.abort();
  const aborted = new Promise<never>((_, reject) =>
    controller.signal.addEventListener('abort', () => reject(controller.signal.reason as Error)),
  );

  const onSilence = (): void => controller.abort(new SilenceTimeoutError(`nothing came for ${silenceMs / 1000} s`));
  const silenceTimer = setTimeout(onSilence, silenceMs);
  const resetSilenceTimer = (): void => {
    silenceTimer.refresh();
  };
  onBytesReceived(controller.signal, resetSilenceTimer);
  request.signal.addEventListener('abort', cancel);

  try {
    return await Promise.race([aborted, streamReply(chosen, request, { controller, aborted, resetSilenceTimer })]);
  } catch (error) {
    cancel();
    throw error;
  } finally {
    clearTimeout(silenceTimer);
    request.signal.removeEventListener('abort', cancel);
  }
}

async function streamReply(
  chosen: ChosenModel,
  request: GenerationRequest,
  { controller, aborted, resetSilenceTimer }: OpenRequest,
): Promise<GenerationResult> {
  const options = await callOptionsOf(chosen, request);
  const { stream } = await chosen.model.doStream({ ...options, abortSignal: controller.signal });
  const reader = stream.getReader();
  const collector = new ReplyCollector(request);
  // A model that ignores its signal would continue to stream, or open its stream after the abort.
  void aborted.catch(() => reader.cancel()).catch(() => undefined);

  for (;;) {
    const { done, value: part } = await reader.read();
    controller.signal.throwIfAborted();
    if (done) throw new UnfinishedStreamError('The stream had no finish part');

    resetSilenceTimer();
    collector.collect(part);
    if (part.type === 'error') throw part.error;
    if (part.type === 'finish') {
      const result = generationResultOf(part, collector, request.maxOutputTokens);
      cancelUnlessStreamCloses(reader, controller);
      return result;
    }
  }
}

/** A stream that closes by itself leaves its connection open for the next request, so it is not cancelled at once. */
function cancelUnlessStreamCloses(reader: ReadableStreamDefaultReader<unknown>, controller: AbortController): void {
  const timer = setTimeout(() => controller.abort(), STREAM_CLOSE_TIMEOUT_MS).unref();
  reader.read().then(
    ({ done }) => {
      if (done) clearTimeout(timer);
    },
    () => clearTimeout(timer),
  );
}
