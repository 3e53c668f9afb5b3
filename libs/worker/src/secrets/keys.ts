import { type Provider } from '@wakeline/domain';
import { decodeText } from '@wakeline/sdk';

/** Each is a file of this name in the folder of secrets, or else a variable. */
export const KEY_HELP = {
  GEMINI_API_KEY: 'The key for Gemini',
  GOOGLE_GENERATIVE_AI_API_KEY: 'Another name for GEMINI_API_KEY',
  ANTHROPIC_API_KEY: 'The key for Anthropic',
  OPENAI_PLATFORM_API_KEY: 'The key for OpenAI itself',
  OPENAI_API_KEY: 'The key for the server at WAKELINE_OPENAI_URL. Without that address, the variable is for OpenAI',
  AWS_ACCESS_KEY_ID: 'For Bedrock, with AWS_SECRET_ACCESS_KEY',
  AWS_SECRET_ACCESS_KEY: 'For Bedrock, with AWS_ACCESS_KEY_ID',
  AWS_SESSION_TOKEN: 'For Bedrock, if those two are temporary',
  AWS_BEARER_TOKEN_BEDROCK: 'A Bedrock API key, in place of an access key',
} as const;
export type KeyName = keyof typeof KEY_HELP;
export const KEY_NAMES = Object.keys(KEY_HELP) as readonly KeyName[];

/** The providers that have just one key. */
export const KEY_OF = {
  gemini: 'GEMINI_API_KEY',
  anthropic: 'ANTHROPIC_API_KEY',
  openai: 'OPENAI_PLATFORM_API_KEY',
  'openai-compatible': 'OPENAI_API_KEY',
} as const satisfies Partial<Record<Provider, KeyName>>;

export const MAX_KEY_BYTES = 16 * 1024;

/** The key in a file that may have been through an editor or a Windows shell. */
export function decodeKey(bytes: Uint8Array): string {
  return decodeText(bytes).trim();
}

/** Why this text can't be sent as a key, in words that don't quote it. */
export function flawOfKey(key: string): string | undefined {
  if (key.length > MAX_KEY_BYTES) return 'is longer than 16 KiB';
  if (/[\r\n]/.test(key)) return 'has more than one line';
  if (/[^\x21-\x7e]/.test(key)) return 'has a space, or a character that is not printable ASCII';
  if (/^["']|["']$/.test(key)) return 'has quotation marks around it';
  if (KEY_NAMES.some((name) => key.startsWith(`${name}=`))) return 'starts with a name and "="';
  return undefined;
}
