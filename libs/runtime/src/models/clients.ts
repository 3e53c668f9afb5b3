import type { ProviderV3 } from '@ai-sdk/provider';
import type { Provider } from '@wakeline/domain';
import { awsChain } from './aws-chain.js';
import type { KeyName } from './keys.js';
import { providerFetch as fetch } from './provider-fetch.js';

export interface Connection {
  url: string | undefined;
  region: string;
  keys: Partial<Record<KeyName, string>>;
  /** Is told of credentials that the client finds by itself, so that they are kept out of errors. */
  onSecret: (secret: string) => void;
}

/** Each library looks in `process.env` for an address or key left undefined, so none is: '' stands for no key. */
export const CLIENTS: Record<Exclude<Provider, 'custom' | 'echo'>, (to: Connection) => Promise<ProviderV3>> = {
  async gemini({ url, keys }) {
    const { createGoogleGenerativeAI } = await import('@ai-sdk/google');
    const baseURL = url ?? 'https://generativelanguage.googleapis.com/v1beta';
    const apiKey = keys.GEMINI_API_KEY ?? keys.GOOGLE_GENERATIVE_AI_API_KEY ?? '';
    return createGoogleGenerativeAI({ baseURL, apiKey, fetch });
  },

  async anthropic({ url, keys }) {
    const { createAnthropic } = await import('@ai-sdk/anthropic');
    const baseURL = url ?? 'https://api.anthropic.com/v1';
    return createAnthropic({ baseURL, apiKey: keys.ANTHROPIC_API_KEY ?? '', fetch });
  },

  async bedrock({ url, region, keys, onSecret }) {
    const { createAmazonBedrock } = await import('@ai-sdk/amazon-bedrock');
    const hasKeys = Object.keys(keys).length > 0;
    return createAmazonBedrock({
      baseURL: url ?? `https://bedrock-runtime.${region}.${awsDomain(region)}`,
      region,
      apiKey: keys.AWS_BEARER_TOKEN_BEDROCK ?? '',
      accessKeyId: keys.AWS_ACCESS_KEY_ID ?? '',
      secretAccessKey: keys.AWS_SECRET_ACCESS_KEY ?? '',
      sessionToken: keys.AWS_SESSION_TOKEN,
      credentialProvider: hasKeys ? undefined : await awsChain(region, onSecret),
      fetch,
    });
  },

  /** Its `languageModel` uses the Responses API. */
  async openai({ url, keys }) {
    const { createOpenAI } = await import('@ai-sdk/openai');
    const baseURL = url ?? 'https://api.openai.com/v1';
    return createOpenAI({ baseURL, apiKey: keys.OPENAI_PLATFORM_API_KEY ?? keys.OPENAI_API_KEY ?? '', fetch });
  },

  async 'openai-compatible'({ url = '', keys }) {
    const { createOpenAICompatible } = await import('@ai-sdk/openai-compatible');
    const apiKey = keys.OPENAI_API_KEY ?? '';
    return createOpenAICompatible({
      name: 'openai-compatible',
      baseURL: url,
      apiKey,
      includeUsage: true,
      supportsStructuredOutputs: true,
      fetch,
    });
  },
};

function awsDomain(region: string): string {
  return region.startsWith('cn-') ? 'amazonaws.com.cn' : region.startsWith('eusc-') ? 'amazonaws.eu' : 'amazonaws.com';
}
