// What the model proxy and its clients agree on.
import { z } from 'zod';

/** The providers whose APIs the proxy passes through. */
export const ProxyProvider = z.enum(['openai', 'anthropic', 'gemini']);
export type ProxyProvider = z.infer<typeof ProxyProvider>;

export const PROXY_PATH_PREFIX = '/proxy/';

/** The path that each provider's official SDK takes as its base. */
export const PROXY_BASE_PATHS: Record<ProxyProvider, string> = {
  openai: '/proxy/openai/v1',
  anthropic: '/proxy/anthropic',
  gemini: '/proxy/gemini',
};

/** The header of a response that has the id of its call. */
export const PROXY_CALL_HEADER = 'wakeline-call';

/** For a request that has `TE: trailers`, the trailer that has the tokens which the call has used. */
export const PROXY_TOKENS_TRAILER = 'wakeline-tokens';

/** The headers in which the providers' SDKs send a key. */
export const PROXY_KEY_HEADERS = ['x-api-key', 'x-goog-api-key', 'authorization'];

/** The key of a request, wherever a provider's SDK would put it. */
export function proxyKeyIn(headers: Record<string, string | string[] | undefined>, url: URL): string | undefined {
  const values = [...PROXY_KEY_HEADERS.map((name) => headers[name]), url.searchParams.get('key')];
  const value = values.find((candidate): candidate is string => typeof candidate === 'string' && candidate !== '');
  return value?.replace(/^Bearer +/i, '').trim();
}
