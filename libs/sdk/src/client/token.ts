import { HEADER, WakelineError } from '@wakeline/domain';

/** A token, or a function that gives the current one before each request. */
export type TokenSource = string | (() => string | undefined | Promise<string | undefined>);

export async function authorization(source: TokenSource = ''): Promise<Record<string, string>> {
  const token = (typeof source === 'string' ? source : await source())?.trim();
  if (!token) return {};
  // An error from the HTTP client would quote the header, and with it the token.
  if (!/^[!-~]+$/.test(token))
    throw unusableToken('The token must be one word of printable ASCII, with no "Bearer" before it');
  return { [HEADER.authorization]: `Bearer ${token}` };
}

export function unusableToken(detail: string): WakelineError {
  return new WakelineError('unauthenticated', detail, { reason: 'invalid_token' });
}
