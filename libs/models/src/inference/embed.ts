import type { EmbeddingModelV3, EmbeddingModelV3Result } from '@ai-sdk/provider';
import { MAX_EMBEDDING_DIMENSIONS, encodeVector, estimateTokens } from '@wakeline/domain';
import { abortable, withDeadline } from '@wakeline/sdk';
import { toAgentError } from '../errors/to-agent-error.js';
import { inputDemandOf } from '../metering/input-bound.js';
import type { CallOpener } from '../metering/meter.js';
import { countOf, openCall, reportOfFailure } from '../metering/metered-call.js';
import type { ChosenModel } from '../selection/chosen-model.js';

const EMBED_TIMEOUT_MS = 30_000;

/** An embedding model that is ready to be called with this worker's keys. */
export type Embedder = Omit<ChosenModel, 'model' | 'fingerprint'> & { model: EmbeddingModelV3 };

/**
 * Requests a text's embedding, by which an agent's memories are recalled, and encodes it as events store it. A failure
 * is not retried, and is thrown as an `AgentError`.
 */
export async function embed(
  embedder: Embedder,
  text: string,
  signal: AbortSignal,
  opener: CallOpener,
): Promise<{ vector: string; tokens: number | undefined }> {
  const { provider, modelId: model, url } = embedder;
  const size = { textBytes: Buffer.byteLength(text), textTokens: estimateTokens(text), imageCount: 0, hasTools: false };
  const demand = { ...inputDemandOf(model, size), outputLimit: 0, minOutputLimit: 0, replies: 1 };
  const call = await openCall(opener, { provider, model, url, operation: 'embeddings', demand }, signal);

  try {
    const { embeddings, usage } = await requestEmbedding(embedder, text, signal).catch((error: unknown) => {
      void call.close(reportOfFailure(demand, error, 0));
      throw error;
    });
    const countedTokens = countOf(usage?.tokens);
    const used = { inputTokens: countedTokens ?? size.textTokens, outputTokens: 0 };
    void call.close({ outcome: 'succeeded', usage: used, estimated: countedTokens === undefined || undefined });

    const [embedding = []] = embeddings;
    if (embedding.length === 0 || embedding.length > MAX_EMBEDDING_DIMENSIONS) {
      throw new Error(
        `The embedding has ${embedding.length} dimensions, and must have 1 to ${MAX_EMBEDDING_DIMENSIONS}`,
      );
    }
    return { vector: encodeVector(embedding), tokens: usage?.tokens };
  } catch (error) {
    // The text is passed as a prompt so that quotes of it are redacted from the error.
    const prompt = [{ role: 'system' as const, content: text }];
    throw toAgentError(error, { chosen: embedder, prompt, tries: 1, hasDeliveredText: false });
  }
}

function requestEmbedding({ model }: Embedder, text: string, signal: AbortSignal): Promise<EmbeddingModelV3Result> {
  return withDeadline(EMBED_TIMEOUT_MS, [signal], (abortSignal) => {
    const response = Promise.resolve(model.doEmbed({ values: [text], abortSignal }));
    return abortable(response, abortSignal);
  });
}
