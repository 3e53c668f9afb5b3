// The routes that the proxy passes on. Any other route could cost money that the proxy can't count.
import { quote, WakelineError, type ProxyProvider } from '@wakeline/domain';
import { anthropicMessages } from '../apis/anthropic.js';
import type { MeteredApi } from '../apis/api.js';
import { geminiEmbed, geminiGenerate } from '../apis/gemini.js';
import { openAiChat } from '../apis/openai-chat.js';
import { openAiEmbeddings } from '../apis/openai-embeddings.js';
import { openAiResponses } from '../apis/openai-responses.js';

/** The provider, the API's version if there is one, and the rest. SDKs differ in whether their base has the version. */
const PROXY_PATH = /^\/proxy\/(openai|anthropic|gemini)(?:\/(v1|v1beta|v1alpha))?(\/.*)$/;

/** A pattern is matched against the method and the rest of the path. Its group, if it has one, is the model. */
type RouteRule = [pattern: RegExp, api: MeteredApi | 'free'];

const LIST_MODELS: RouteRule = [/^GET \/models(?:\/[\w.:@-]+)?$/, 'free'];

const RULES: Record<ProxyProvider, RouteRule[]> = {
  openai: [
    [/^POST \/chat\/completions$/, openAiChat],
    [/^POST \/responses$/, openAiResponses],
    [/^POST \/embeddings$/, openAiEmbeddings],
    LIST_MODELS,
  ],
  anthropic: [[/^POST \/messages$/, anthropicMessages], [/^POST \/messages\/count_tokens$/, 'free'], LIST_MODELS],
  gemini: [
    [/^POST \/models\/([\w.-]{1,200}):(?:generateContent|streamGenerateContent)$/, geminiGenerate],
    [/^POST \/models\/([\w.-]{1,200}):(?:embedContent|batchEmbedContents)$/, geminiEmbed],
    [/^POST \/models\/[\w.-]+:countTokens$/, 'free'],
    LIST_MODELS,
  ],
};

export interface Route {
  provider: ProxyProvider;
  version: string | undefined;
  /** What follows the version, with the query string and without any key. */
  path: string;
  /** Undefined for a route that costs nothing. */
  api: MeteredApi | undefined;
  model: string | undefined;
}

/** The provider whose format an error should have, even if the route is unknown. */
export function providerOf(url: string): ProxyProvider {
  return (PROXY_PATH.exec(url)?.[1] ?? 'openai') as ProxyProvider;
}

export function findRoute(method: string, url: URL): Route {
  const [, providerName, version, rest = ''] = PROXY_PATH.exec(url.pathname) ?? [];
  const provider = providerName as ProxyProvider | undefined;
  if (!provider) {
    throw new WakelineError('not_found', 'The proxy serves /proxy/openai/v1, /proxy/anthropic and /proxy/gemini');
  }

  const query = new URLSearchParams(url.search);
  query.delete('key');
  // A mask of fields could leave the usage out of the reply.
  const hasFieldMask = query.has('fields') || query.has('$fields');
  for (const [pattern, api] of hasFieldMask ? [] : RULES[provider]) {
    const match = pattern.exec(`${method} ${rest}`);
    if (!match) continue;
    const path = query.size > 0 ? `${rest}?${query.toString()}` : rest;
    return { provider, version, path, api: api === 'free' ? undefined : api, model: match[1] };
  }

  if (provider === 'openai' && `${method} ${rest}` === 'GET /responses') {
    const detail = "The proxy can't meter a WebSocket. Send each request with POST";
    throw new WakelineError('not_found', detail, { reason: 'no_websocket' });
  }

  const detail = `The proxy can't meter ${method} ${quote(url.pathname)}, so it does not pass that route on`;
  throw new WakelineError('not_found', detail, { reason: 'unmetered_route' });
}
