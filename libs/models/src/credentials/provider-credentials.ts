import type { Provider } from '@wakeline/domain';
import type { KeyName } from '@wakeline/worker';
import type { ModelEnvironment } from '../selection/environment.js';
import type { Key, Keyring } from './keyring.js';

export interface Credentials {
  keys: Key[];
  /** The keys that the user must still supply. */
  missingKeys: KeyName[];
}

interface KeyRules {
  /** The sets of keys that the provider accepts, best first. */
  accepted: KeyName[][];
  /** The keys to ask the user for when no accepted set is complete. */
  required: KeyName[];
}

const KEY_RULES: Partial<Record<Provider, KeyRules>> = {
  gemini: { accepted: [['GEMINI_API_KEY'], ['GOOGLE_GENERATIVE_AI_API_KEY']], required: ['GEMINI_API_KEY'] },
  anthropic: { accepted: [['ANTHROPIC_API_KEY']], required: ['ANTHROPIC_API_KEY'] },
  openai: { accepted: [['OPENAI_PLATFORM_API_KEY']], required: ['OPENAI_PLATFORM_API_KEY'] },
  'openai-compatible': { accepted: [['OPENAI_API_KEY']], required: [] },
  bedrock: {
    accepted: [['AWS_BEARER_TOKEN_BEDROCK'], ['AWS_ACCESS_KEY_ID', 'AWS_SECRET_ACCESS_KEY']],
    required: ['AWS_ACCESS_KEY_ID', 'AWS_SECRET_ACCESS_KEY'],
  },
};

/**
 * Picks the worker's keys that a model provider is to be called with. A key file wins over an environment variable,
 * even if the variable's name is the one that the provider prefers.
 */
export function credentialsOf(provider: Provider, keyring: Keyring, environment: ModelEnvironment): Credentials {
  const { accepted = [], required = [] } = KEY_RULES[provider] ?? {};
  const keySets = accepted.map((names) => names.map((name) => keyring.get(name)));

  const completeSets = keySets.filter((keys) => keys.every((key) => key !== undefined));
  const bestSet = completeSets.find((keys) => keys.some((key) => key.isFromFile)) ?? completeSets[0];
  if (bestSet) return { keys: withAwsSessionToken(bestSet, keyring), missingKeys: [] };

  const openAiKey = provider === 'openai' ? findFallbackOpenAiKey(keyring, environment) : undefined;
  if (openAiKey) return { keys: [openAiKey], missingKeys: [] };

  const presentKeys = keySets.flat().filter((key) => key !== undefined);
  // With no key at all, Bedrock uses the AWS chain of credentials. Half of an access key is a mistake to report.
  if (provider === 'bedrock' && presentKeys.length === 0) return { keys: [], missingKeys: [] };

  const missingKeys = required.filter((name) => !presentKeys.some((key) => key.name === name));
  return { keys: presentKeys, missingKeys };
}

function withAwsSessionToken(keys: Key[], keyring: Keyring): Key[] {
  const accessKeyId = keys.find((key) => key.name === 'AWS_ACCESS_KEY_ID');
  if (!accessKeyId) return keys;
  const sessionToken = keyring.get('AWS_SESSION_TOKEN');
  if (!sessionToken) return keys;

  // A token in the environment belongs to the access key in the environment, and AWS refuses it with any other key.
  const belongsToAnotherKey = accessKeyId.isFromFile && !sessionToken.isFromFile;
  return belongsToAnotherKey ? keys : [...keys, sessionToken];
}

/**
 * OPENAI_API_KEY is the usual name of OpenAI's key, but also of an OpenAI-compatible server's key, which must not be
 * sent to OpenAI. The key counts as that server's if the server has a URL, or if the key is in a file, which is how
 * `wakeline secret set openai-compatible` saves it.
 */
function findFallbackOpenAiKey(keyring: Keyring, { urls }: ModelEnvironment): Key | undefined {
  const key = keyring.get('OPENAI_API_KEY');
  const belongsToCompatibleServer = urls['openai-compatible'] || key?.isFromFile;
  return belongsToCompatibleServer ? undefined : key;
}
