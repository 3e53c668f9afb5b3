const PREFIX = 'wlt_';
const SECRET_BYTES = 32;

/** The part of Web Crypto that makes a token. It is an argument, since the domain has no randomness of its own. */
export interface TokenCrypto {
  getRandomValues(bytes: Uint8Array<ArrayBuffer>): Uint8Array;
  subtle: { digest(algorithm: string, data: Uint8Array<ArrayBuffer>): Promise<ArrayBuffer> };
}

function hex(bytes: Uint8Array): string {
  return Array.from(bytes, (byte) => byte.toString(16).padStart(2, '0')).join('');
}

/** A new token, and the hash that stands for it in the log. With 256 random bits, a quick hash is enough. */
export async function mintToken(id: string, crypto: TokenCrypto): Promise<{ token: string; sha256: string }> {
  const token = `${PREFIX}${id}.${hex(crypto.getRandomValues(new Uint8Array(SECRET_BYTES)))}`;
  const digest = await crypto.subtle.digest('SHA-256', new TextEncoder().encode(token));
  return { token, sha256: hex(new Uint8Array(digest)) };
}

/** The id that a token of Wakeline's own names. It may be no valid id. */
export function tokenIdOf(text: string): string | undefined {
  return text.startsWith(PREFIX) ? text.slice(PREFIX.length).split('.')[0] : undefined;
}
