import { z } from 'zod';

export const MAX_DIMENSIONS = 6144;

export const Vector = z
  .string()
  .regex(/^[\w-]{1,8192}$/, `must be at most ${MAX_DIMENSIONS} signed bytes, in base64url`);

/** A byte for each dimension. That keeps the direction well enough to rank by, and lets a URL carry it. */
export function toVector(embedding: readonly number[]): string {
  const largest = Math.max(...embedding.map(Math.abs)) || 1;
  return Buffer.from(Int8Array.from(embedding, (part) => Math.round((127 * part) / largest)).buffer).toString(
    'base64url',
  );
}

/** The cosine of their angle, or 0 if they can't be compared. */
export function similarity(one: string, other: string): number {
  const [a, b] = [bytesOf(one), bytesOf(other)];
  if (a.length !== b.length) return 0;
  let [both, aa, bb] = [0, 0, 0];
  for (let at = 0; at < a.length; at++) {
    const x = a[at] ?? 0;
    const y = b[at] ?? 0;
    both += x * y;
    aa += x * x;
    bb += y * y;
  }
  return both / (Math.sqrt(aa * bb) || 1);
}

function bytesOf(vector: string): Int8Array {
  return new Int8Array(Buffer.from(vector, 'base64url'));
}
