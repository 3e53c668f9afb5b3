import type { Dispatcher } from 'undici';

/** Requests to these hosts skip the proxy, which would look for them on its own machine. */
const LOOPBACK_HOSTS = ['localhost', '127.0.0.1', '[::1]'];

/** A model that reasons may send nothing for many minutes. */
const SILENCE_TIMEOUT_MS = 1_800_000;

let undici: Promise<typeof import('undici')> | undefined;
let proxyAgent: Promise<Dispatcher> | undefined;

/** The `fetch` for requests to providers, forges and MCP servers. It obeys HTTPS_PROXY, HTTP_PROXY and NO_PROXY. */
export const outboundFetch: typeof fetch = async (input, init) => {
  const dispatcher = await proxyAgentFor(input instanceof Request ? input.url : input);
  if (!dispatcher) return fetch(input, init);
  // The cast is needed because Node's type for a dispatcher is that of an older undici.
  return fetch(input, { ...init, dispatcher } as unknown as RequestInit);
};

/** Like `outboundFetch`, for a caller that passes bytes on. It is quicker, decodes nothing and follows no redirect. */
export async function outboundRequest(
  url: string,
  options: Pick<Dispatcher.RequestOptions, 'method' | 'headers' | 'body' | 'signal'>,
): Promise<Dispatcher.ResponseData> {
  undici ??= import('undici');
  const { request } = await undici;
  const timeouts = { headersTimeout: SILENCE_TIMEOUT_MS, bodyTimeout: SILENCE_TIMEOUT_MS };
  return request(url, { ...options, ...timeouts, dispatcher: await proxyAgentFor(url) });
}

function proxyAgentFor(url: string | URL): Promise<Dispatcher> | undefined {
  const { hostname } = new URL(url);
  const hasProxy = readProxyUrl('HTTPS_PROXY') || readProxyUrl('HTTP_PROXY');
  if (!hasProxy || LOOPBACK_HOSTS.includes(hostname)) return undefined;
  proxyAgent ??= createProxyAgent();
  return proxyAgent;
}

async function createProxyAgent(): Promise<Dispatcher> {
  const { EnvHttpProxyAgent } = await import('undici');
  // Many proxies allow tunnels to port 443 only, so plain HTTP is forwarded instead.
  return new EnvHttpProxyAgent({
    httpsProxy: readProxyUrl('HTTPS_PROXY'),
    httpProxy: readProxyUrl('HTTP_PROXY'),
    proxyTunnel: false,
  });
}

/**
 * Returns '' if no proxy is set. As with curl and git, the lower-case variable wins, and the scheme may be left out.
 */
function readProxyUrl(name: 'HTTPS_PROXY' | 'HTTP_PROXY'): string {
  const value = (process.env[name.toLowerCase()] ?? process.env[name] ?? '').trim();
  if (!value) return '';
  const address = value.includes('://') ? value : `http://${value}`;
  // The error does not quote the value, which may hold a password.
  if (!URL.canParse(address)) throw new Error(`${name} must be an address, such as http://proxy.example:3128`);
  return address;
}
