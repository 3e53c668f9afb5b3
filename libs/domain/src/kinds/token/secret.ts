// A token that Wakeline issues is the text `wlt_<id>.<secret>`.
// The id tells a service which entity has the token's hash.
import type { WebCrypto } from '../../core/index.js';

const TOKEN_PREFIX = 'wlt_';
const SECRET_BYTES = 32;

function toHex(bytes: Uint8Array): string {
  return Array.from(bytes, (byte) => byte.toString(16).padStart(2, '0')).join('');
}

/** Generates a token, and the hash that the log stores in its place. With 256 random bits, a fast hash is enough. */
export async function mintToken(id: string, crypto: WebCrypto): Promise<{ token: string; sha256: string }> {
  const secret = toHex(crypto.getRandomValues(new Uint8Array(SECRET_BYTES)));
  const token = `${TOKEN_PREFIX}${id}.${secret}`;
  const digest = await crypto.subtle.digest('SHA-256', new TextEncoder().encode(token));
  return { token, sha256: toHex(new Uint8Array(digest)) };
}

/**
 * The id in a token's text, or undefined if the text is not in Wakeline's format. The id is not checked for validity.
 */
export function tokenIdOf(text: string): string | undefined {
  if (!text.startsWith(TOKEN_PREFIX)) return undefined;
  const [id] = text.slice(TOKEN_PREFIX.length).split('.');
  return id;
}
