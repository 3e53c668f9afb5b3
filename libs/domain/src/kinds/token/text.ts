import type { Crypto } from '../../core/index.js';

const PREFIX = 'wlt_';
const SECRET_BYTES = 32;

function hex(bytes: Uint8Array): string {
  return Array.from(bytes, (byte) => byte.toString(16).padStart(2, '0')).join('');
}

/** A new token, and the hash that stands for it in the log. With 256 random bits, a quick hash is enough. */
export async function mintToken(id: string, crypto: Crypto): Promise<{ token: string; sha256: string }> {
  const token = `${PREFIX}${id}.${hex(crypto.getRandomValues(new Uint8Array(SECRET_BYTES)))}`;
  const digest = await crypto.subtle.digest('SHA-256', new TextEncoder().encode(token));
  return { token, sha256: hex(new Uint8Array(digest)) };
}

/** The id that a token of Wakeline's own names. It may be no valid id. */
export function tokenIdOf(text: string): string | undefined {
  return text.startsWith(PREFIX) ? text.slice(PREFIX.length).split('.')[0] : undefined;
}
