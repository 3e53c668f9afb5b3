import type { EmbeddingModelV3 } from '@ai-sdk/provider';
import { MAX_DIMENSIONS, toVector } from '@wakeline/domain';
import { abortable, withDeadline } from '@wakeline/sdk';
import type { Chosen } from './chosen.js';
import { failureOf } from './failures.js';

const TIMEOUT_MS = 30_000;

export type Embedder = Omit<Chosen, 'model' | 'fingerprint'> & { model: EmbeddingModelV3 };

export async function embed(
  chosen: Embedder,
  text: string,
  signal: AbortSignal,
): Promise<{ vector: string; tokens: number | undefined }> {
  try {
    const { embeddings, usage } = await withDeadline(TIMEOUT_MS, [signal], (abortSignal) =>
      abortable(Promise.resolve(chosen.model.doEmbed({ values: [text], abortSignal })), abortSignal),
    );
    const [embedding = []] = embeddings;
    if (embedding.length === 0 || embedding.length > MAX_DIMENSIONS)
      throw new Error(`It gave ${embedding.length} dimensions, and 1 to ${MAX_DIMENSIONS} can be kept`);
    return { vector: toVector(embedding), tokens: usage?.tokens };
  } catch (error) {
    const prompt = [{ role: 'system' as const, content: text }];
    throw failureOf(error, { chosen, prompt, tries: 1, spoke: false });
  }
}
