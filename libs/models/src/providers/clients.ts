import type { ProviderV3 } from '@ai-sdk/provider';
import { createAwsChain } from '../credentials/aws-chain.js';
import { apiKeyOf, baseUrlOf, type ProviderConnection, type RemoteProvider } from './connection.js';
import { providerFetch } from './provider-fetch.js';

/**
 * Creates the AI SDK client of each model provider. A provider's library is imported only when it is first needed.
 *
 * A library falls back on `process.env` for a URL or key that is undefined, and could then use another program's. So
 * neither is ever left undefined: '' stands for no key.
 */
export const CLIENT_FACTORIES: Record<RemoteProvider, (connection: ProviderConnection) => Promise<ProviderV3>> = {
  async gemini(connection) {
    const { createGoogleGenerativeAI } = await import('@ai-sdk/google');
    return createGoogleGenerativeAI(commonOptionsOf('gemini', connection));
  },

  async anthropic(connection) {
    const { createAnthropic } = await import('@ai-sdk/anthropic');
    return createAnthropic(commonOptionsOf('anthropic', connection));
  },

  async bedrock(connection) {
    const { createAmazonBedrock } = await import('@ai-sdk/amazon-bedrock');
    const { region, keys, onSecret } = connection;
    const hasKeys = Object.keys(keys).length > 0;
    return createAmazonBedrock({
      ...commonOptionsOf('bedrock', connection),
      region,
      accessKeyId: keys.AWS_ACCESS_KEY_ID ?? '',
      secretAccessKey: keys.AWS_SECRET_ACCESS_KEY ?? '',
      sessionToken: keys.AWS_SESSION_TOKEN,
      credentialProvider: hasKeys ? undefined : await createAwsChain(region, onSecret),
    });
  },

  /** This client's `languageModel` uses OpenAI's Responses API. */
  async openai(connection) {
    const { createOpenAI } = await import('@ai-sdk/openai');
    return createOpenAI(commonOptionsOf('openai', connection));
  },

  async 'openai-compatible'(connection) {
    const { createOpenAICompatible } = await import('@ai-sdk/openai-compatible');
    return createOpenAICompatible({
      ...commonOptionsOf('openai-compatible', connection),
      name: 'openai-compatible',
      includeUsage: true,
      supportsStructuredOutputs: true,
    });
  },
};

function commonOptionsOf(
  provider: RemoteProvider,
  connection: ProviderConnection,
): { baseURL: string; apiKey: string; fetch: typeof fetch } {
  return { baseURL: baseUrlOf(provider, connection), apiKey: apiKeyOf(provider, connection), fetch: providerFetch };
}
