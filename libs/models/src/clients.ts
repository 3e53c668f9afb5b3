import type { ProviderV3 } from '@ai-sdk/provider';
import type { Provider } from '@wakeline/domain';
import type { KeyName } from '@wakeline/worker';
import { awsChain } from './aws-chain.js';
import { providerFetch } from './provider-fetch.js';

export interface Connection {
  url: string | undefined;
  region: string;
  keys: Partial<Record<KeyName, string>>;
  /** Is told of credentials that the client finds by itself, so that they are kept out of errors. */
  onSecret: (secret: string) => void;
}

export type RemoteProvider = Exclude<Provider, 'custom' | 'echo'>;

/** Each library looks in `process.env` for an address or key left undefined, so none is: '' stands for no key. */
export const CLIENTS: Record<RemoteProvider, (to: Connection) => Promise<ProviderV3>> = {
  async gemini(to) {
    const { createGoogleGenerativeAI } = await import('@ai-sdk/google');
    return createGoogleGenerativeAI(optionsOf('gemini', to));
  },

  async anthropic(to) {
    const { createAnthropic } = await import('@ai-sdk/anthropic');
    return createAnthropic(optionsOf('anthropic', to));
  },

  async bedrock(to) {
    const { createAmazonBedrock } = await import('@ai-sdk/amazon-bedrock');
    const { region, keys, onSecret } = to;
    const hasKeys = Object.keys(keys).length > 0;
    return createAmazonBedrock({
      ...optionsOf('bedrock', to),
      region,
      accessKeyId: keys.AWS_ACCESS_KEY_ID ?? '',
      secretAccessKey: keys.AWS_SECRET_ACCESS_KEY ?? '',
      sessionToken: keys.AWS_SESSION_TOKEN,
      credentialProvider: hasKeys ? undefined : await awsChain(region, onSecret),
    });
  },

  /** Its `languageModel` uses the Responses API. */
  async openai(to) {
    const { createOpenAI } = await import('@ai-sdk/openai');
    return createOpenAI(optionsOf('openai', to));
  },

  async 'openai-compatible'(to) {
    const { createOpenAICompatible } = await import('@ai-sdk/openai-compatible');
    return createOpenAICompatible({
      ...optionsOf('openai-compatible', to),
      name: 'openai-compatible',
      includeUsage: true,
      supportsStructuredOutputs: true,
    });
  },
};

function optionsOf(provider: RemoteProvider, to: Connection): { baseURL: string; apiKey: string; fetch: typeof fetch } {
  return { baseURL: addressOf(provider, to), apiKey: keyOf(provider, to), fetch: providerFetch };
}

export function addressOf(provider: RemoteProvider, { url, region }: Connection): string {
  const usual = {
    gemini: 'https://generativelanguage.googleapis.com/v1beta',
    anthropic: 'https://api.anthropic.com/v1',
    bedrock: `https://bedrock-runtime.${region}.${awsDomain(region)}`,
    openai: 'https://api.openai.com/v1',
    'openai-compatible': '',
  };
  return url ?? usual[provider];
}

/** The key that goes in a header. */
export function keyOf(provider: RemoteProvider, { keys }: Connection): string {
  const byProvider = {
    gemini: keys.GEMINI_API_KEY ?? keys.GOOGLE_GENERATIVE_AI_API_KEY,
    anthropic: keys.ANTHROPIC_API_KEY,
    bedrock: keys.AWS_BEARER_TOKEN_BEDROCK,
    openai: keys.OPENAI_PLATFORM_API_KEY ?? keys.OPENAI_API_KEY,
    'openai-compatible': keys.OPENAI_API_KEY,
  };
  return byProvider[provider] ?? '';
}

function awsDomain(region: string): string {
  return region.startsWith('cn-') ? 'amazonaws.com.cn' : region.startsWith('eusc-') ? 'amazonaws.eu' : 'amazonaws.com';
}
