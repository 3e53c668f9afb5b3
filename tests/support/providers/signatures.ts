// The mock providers' signatures on a model's reasoning, which a client must send back unchanged.
import { createHash } from 'node:crypto';

export function hash(value: unknown): string {
  return createHash('sha256').update(JSON.stringify(value)).digest('hex').slice(0, 16);
}

/**
 * Like a real signature, this one contains the whole thought, and so grows with it. It is valid only for its issuer.
 */
export function sign(thought: string, issuer: string, prefix = ''): string {
  return Buffer.from(JSON.stringify([thought, prefix, hash([thought, prefix, issuer])])).toString('base64');
}

/** What a signature contains, or undefined if it was altered or has another issuer. */
export function verify(signature: string | undefined, issuer: string): { thought: string; prefix: string } | undefined {
  try {
    const [thought, prefix] = JSON.parse(Buffer.from(signature ?? '', 'base64').toString()) as [string, string];
    return sign(thought, issuer, prefix) === signature ? { thought, prefix } : undefined;
  } catch {
    return undefined;
  }
}
