import { HEADER, WakelineError } from '@wakeline/domain';

const PRINTABLE_ASCII_WORD = /^[!-~]+$/;

/**
 * A caller's token, without `Bearer` before it. For a token that changes, give a function, which the client calls
 * before each request.
 *
 * @example
 * const client = new Client({ token: () => identityProvider.getAccessToken() });
 */
export type TokenSource = string | (() => string | undefined | Promise<string | undefined>);

/** Returns the `Authorization` header for the source's current token, or no header if there is no token. */
export async function buildAuthorizationHeaders(source: TokenSource = ''): Promise<Record<string, string>> {
  const untrimmed = typeof source === 'string' ? source : await source();
  const token = untrimmed?.trim();
  if (!token) return {};

  // The HTTP client would refuse such a header too, but its error would quote the header, and so reveal the token.
  if (!PRINTABLE_ASCII_WORD.test(token)) {
    throw invalidTokenError('The token must be one word of printable ASCII, with no "Bearer" before it');
  }
  return { [HEADER.authorization]: `Bearer ${token}` };
}

export function invalidTokenError(detail: string): WakelineError {
  return new WakelineError('unauthenticated', detail, { reason: 'invalid_token' });
}
