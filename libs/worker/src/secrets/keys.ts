// The API keys of model providers: their names, and how a key's text is read and checked.
import type { Provider } from '@wakeline/domain';
import { decodeText } from '@wakeline/sdk';

/**
 * The help text for each key. A key is read from the file of its name in the folder of keys, or else from a variable.
 */
export const KEY_HELP = {
  GEMINI_API_KEY: 'The key for Gemini',
  GOOGLE_GENERATIVE_AI_API_KEY: 'Another name for GEMINI_API_KEY',
  ANTHROPIC_API_KEY: 'The key for Anthropic',
  OPENAI_PLATFORM_API_KEY: 'The key for OpenAI itself',
  OPENAI_API_KEY: 'The key for the server at WAKELINE_OPENAI_URL. Without that address, the variable is for OpenAI',
  AWS_ACCESS_KEY_ID: 'For Bedrock, with AWS_SECRET_ACCESS_KEY',
  AWS_SECRET_ACCESS_KEY: 'For Bedrock, with AWS_ACCESS_KEY_ID',
  AWS_SESSION_TOKEN: 'For Bedrock, if the access key is temporary',
  AWS_BEARER_TOKEN_BEDROCK: 'A Bedrock API key, in place of an access key',
} as const;
export type KeyName = keyof typeof KEY_HELP;
export const KEY_NAMES = Object.keys(KEY_HELP) as readonly KeyName[];

/** The key's name, for each provider that has just one key. */
export const KEY_OF = {
  gemini: 'GEMINI_API_KEY',
  anthropic: 'ANTHROPIC_API_KEY',
  openai: 'OPENAI_PLATFORM_API_KEY',
  'openai-compatible': 'OPENAI_API_KEY',
} as const satisfies Partial<Record<Provider, KeyName>>;

export const MAX_KEY_BYTES = 16 * 1024;

const NOT_VISIBLE_ASCII = /[^\x21-\x7e]/;

/** Reads a key from a file's bytes. An editor or a Windows shell may have changed the encoding, or added whitespace. */
export function decodeKey(bytes: Uint8Array): string {
  return decodeText(bytes).trim();
}

/** Why this text can't be sent as a key, as words that follow the key's name. The words never quote the key. */
export function flawOfKey(key: string): string | undefined {
  if (key.length > MAX_KEY_BYTES) return 'is longer than 16 KiB';
  if (/[\r\n]/.test(key)) return 'has more than one line';
  if (NOT_VISIBLE_ASCII.test(key)) return 'has a space, or a character that is not printable ASCII';
  if (/^["']|["']$/.test(key)) return 'has quotation marks around it';
  if (KEY_NAMES.some((name) => key.startsWith(`${name}=`))) return 'starts with a name and "="';
  return undefined;
}
