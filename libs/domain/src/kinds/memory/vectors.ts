// A memory can have an embedding, by which it is recalled by its meaning. An embedding is stored as one signed byte for
// each dimension, in base64url. That keeps the direction well enough to rank by, and is short enough for a URL.
import { z } from 'zod';

export const MAX_DIMENSIONS = 6144;
const MAX_SIGNED_BYTE = 127;

/** 8192 characters of base64url hold the maximum number of dimensions. */
export const EncodedVector = z
  .string()
  .regex(/^[\w-]{1,8192}$/, `must be at most ${MAX_DIMENSIONS} signed bytes, in base64url`);

/** Encodes an embedding, scaled so that its largest component fills a byte. */
export function toVector(embedding: readonly number[]): string {
  const largestMagnitude = Math.max(...embedding.map(Math.abs)) || 1;
  const bytes = Int8Array.from(embedding, (component) => Math.round((MAX_SIGNED_BYTE * component) / largestMagnitude));
  return Buffer.from(bytes.buffer).toString('base64url');
}

/** The cosine similarity of two encoded vectors. It is 0 if their lengths differ, or if either vector is all zeros. */
export function similarity(encodedA: string, encodedB: string): number {
  const a = decodeVector(encodedA);
  const b = decodeVector(encodedB);
  if (a.length !== b.length) return 0;

  let dotProduct = 0;
  let squaredNormA = 0;
  let squaredNormB = 0;
  for (let index = 0; index < a.length; index++) {
    const componentA = a[index] ?? 0;
    const componentB = b[index] ?? 0;
    dotProduct += componentA * componentB;
    squaredNormA += componentA * componentA;
    squaredNormB += componentB * componentB;
  }
  return dotProduct / (Math.sqrt(squaredNormA * squaredNormB) || 1);
}

function decodeVector(encoded: string): Int8Array {
  return new Int8Array(Buffer.from(encoded, 'base64url'));
}
