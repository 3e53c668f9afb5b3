import { hash } from 'node:crypto';

/** The SHA-256 hash of a text or of bytes, in hex. */
export function sha256(data: string | Uint8Array): string {
  return hash('sha256', data);
}
