import type { Provider } from '@wakeline/domain';
import type { KeyName } from '@wakeline/worker';
import type { Environment } from './environment.js';
import type { Key, Keyring } from './keyring.js';

export interface Credentials {
  keys: Key[];
  missing: KeyName[];
}

/** The sets of keys that a provider takes, best first, and the set to ask for when none is whole. */
const WAYS: Partial<Record<Provider, { sets: KeyName[][]; ask: KeyName[] }>> = {
  gemini: { sets: [['GEMINI_API_KEY'], ['GOOGLE_GENERATIVE_AI_API_KEY']], ask: ['GEMINI_API_KEY'] },
  anthropic: { sets: [['ANTHROPIC_API_KEY']], ask: ['ANTHROPIC_API_KEY'] },
  openai: { sets: [['OPENAI_PLATFORM_API_KEY']], ask: ['OPENAI_PLATFORM_API_KEY'] },
  'openai-compatible': { sets: [['OPENAI_API_KEY']], ask: [] },
  bedrock: {
    sets: [['AWS_BEARER_TOKEN_BEDROCK'], ['AWS_ACCESS_KEY_ID', 'AWS_SECRET_ACCESS_KEY']],
    ask: ['AWS_ACCESS_KEY_ID', 'AWS_SECRET_ACCESS_KEY'],
  },
};

/** The keys that a provider is to be called with. Files win over the environment, under whichever name. */
export function credentialsOf(provider: Provider, keyring: Keyring, environment: Environment): Credentials {
  const { sets = [], ask = [] } = WAYS[provider] ?? {};
  const found = sets.map((names) => names.map((name) => keyring.get(name)));
  const whole = found.filter((set) => set.every((key) => key !== undefined));
  const keys = whole.find((set) => set.some((key) => key.inFile)) ?? whole[0];
  if (!keys) {
    const usual = provider === 'openai' && usualOpenAiKey(keyring, environment);
    if (usual) return { keys: [usual], missing: [] };
    const partial = found.flat().filter((key) => key !== undefined);
    // With no key at all, Bedrock uses the AWS chain of credentials. Half of an access key is a mistake to report.
    if (provider === 'bedrock' && partial.length === 0) return { keys: [], missing: [] };
    return { keys: partial, missing: ask.filter((name) => !partial.some((key) => key.name === name)) };
  }
  const id = keys.find((key) => key.name === 'AWS_ACCESS_KEY_ID');
  const token = id && keyring.get('AWS_SESSION_TOKEN');
  // A token in the environment belongs to the access key there, and AWS refuses it with any other.
  return { keys: token && (token.inFile || !id.inFile) ? [...keys, token] : keys, missing: [] };
}

/**
 * OPENAI_API_KEY is also the name of an OpenAI-compatible server's key, which must not be sent to OpenAI. It is that
 * server's when the server has an address, and when it is a file, as `wakeline secret set openai-compatible` saves it.
 */
function usualOpenAiKey(keyring: Keyring, { urls }: Environment): Key | undefined {
  const key = keyring.get('OPENAI_API_KEY');
  return urls['openai-compatible'] || key?.inFile ? undefined : key;
}
