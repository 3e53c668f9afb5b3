import type { Provider } from '@wakeline/domain';
import type { KeyName } from '@wakeline/worker';

/** Where a model provider is reached, and with which keys. */
export interface ProviderConnection {
  /** Replaces the provider's default base URL. */
  url: string | undefined;
  /** The AWS region, which only Bedrock uses. */
  region: string;
  keys: Partial<Record<KeyName, string>>;
  /** Receives the credentials that a client finds by itself, so that they can be redacted from errors. */
  onSecret: (secret: string) => void;
}

/**
 * A provider that is called over HTTP. `custom` is the model of the application that hosts the worker, and `echo` is a
 * built-in stand-in.
 */
export type RemoteProvider = Exclude<Provider, 'custom' | 'echo'>;

export function baseUrlOf(
  provider: RemoteProvider,
  { url, region }: Pick<ProviderConnection, 'url' | 'region'>,
): string {
  const defaultUrls = {
    gemini: 'https://generativelanguage.googleapis.com/v1beta',
    anthropic: 'https://api.anthropic.com/v1',
    bedrock: `https://bedrock-runtime.${region}.${awsDomainOf(region)}`,
    openai: 'https://api.openai.com/v1',
    'openai-compatible': '',
  };
  return url ?? defaultUrls[provider];
}

/** The key that goes in a request's header, or '' if there is none. */
export function apiKeyOf(provider: RemoteProvider, { keys }: ProviderConnection): string {
  const keysByProvider = {
    gemini: keys.GEMINI_API_KEY ?? keys.GOOGLE_GENERATIVE_AI_API_KEY,
    anthropic: keys.ANTHROPIC_API_KEY,
    bedrock: keys.AWS_BEARER_TOKEN_BEDROCK,
    openai: keys.OPENAI_PLATFORM_API_KEY ?? keys.OPENAI_API_KEY,
    'openai-compatible': keys.OPENAI_API_KEY,
  };
  return keysByProvider[provider] ?? '';
}

function awsDomainOf(region: string): string {
  if (region.startsWith('cn-')) return 'amazonaws.com.cn';
  if (region.startsWith('eusc-')) return 'amazonaws.eu';
  return 'amazonaws.com';
}
