import { readFile } from 'node:fs/promises';
import { HEADER, messageOf, WakelineError } from '@wakeline/domain';

/** A token, or a function that gives the current one before each request. */
export type TokenSource = string | (() => string | undefined | Promise<string | undefined>);

/** The file is read for each request, since Kubernetes rotates a pod's token in place. */
async function fromEnvironment(): Promise<string | undefined> {
  const { WAKELINE_TOKEN: token, WAKELINE_TOKEN_FILE: file } = process.env;
  if (token?.trim() || !file?.trim()) return token;
  const bytes = await readFile(file.trim()).catch((cause: unknown) => {
    throw unusable(`WAKELINE_TOKEN_FILE can't be read: ${messageOf(cause)}`);
  });
  // PowerShell's `>` writes UTF-16.
  return bytes.toString(bytes[0] === 0xff && bytes[1] === 0xfe ? 'utf16le' : 'utf8');
}

export async function authorization(source: TokenSource = fromEnvironment): Promise<Record<string, string>> {
  const token = (typeof source === 'string' ? source : await source())?.trim();
  if (!token) return {};
  // An error from the HTTP client would quote the header, and with it the token.
  if (!/^[!-~]+$/.test(token))
    throw unusable('The token must be one word of printable ASCII, with no "Bearer" before it');
  return { [HEADER.authorization]: `Bearer ${token}` };
}

function unusable(detail: string): WakelineError {
  return new WakelineError('unauthenticated', detail, { reason: 'invalid_token' });
}
