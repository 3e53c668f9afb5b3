import type { EmbeddingModelV3 } from '@ai-sdk/provider';
import { MAX_EMBEDDING_DIMENSIONS, encodeVector } from '@wakeline/domain';
import { abortable, withDeadline } from '@wakeline/sdk';
import { toAgentError } from '../errors/to-agent-error.js';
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
): Promise<{ vector: string; tokens: number | undefined }> {
  try {
    const { embeddings, usage } = await withDeadline(EMBED_TIMEOUT_MS, [signal], (abortSignal) => {
      const response = Promise.resolve(embedder.model.doEmbed({ values: [text], abortSignal }));
      return abortable(response, abortSignal);
    });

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
