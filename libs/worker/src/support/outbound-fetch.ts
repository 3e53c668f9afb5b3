import type { Dispatcher } from 'undici';

/** A proxy would look for these on its own machine. */
const LOOPBACK = ['localhost', '127.0.0.1', '[::1]'];

let proxyAgent: Promise<Dispatcher> | undefined;

/** The `fetch` for providers, forges and MCP servers. It follows HTTPS_PROXY, HTTP_PROXY and NO_PROXY. */
export const outboundFetch: typeof fetch = async (input, init) => {
  const { hostname } = new URL(input instanceof Request ? input.url : input);
  const hasProxy = proxyIn('HTTPS_PROXY') || proxyIn('HTTP_PROXY');
  if (!hasProxy || LOOPBACK.includes(hostname)) return fetch(input, init);
  proxyAgent ??= createProxyAgent();
  // Node's types for a dispatcher are those of an older undici.
  return fetch(input, { ...init, dispatcher: await proxyAgent } as unknown as RequestInit);
};

async function createProxyAgent(): Promise<Dispatcher> {
  const { EnvHttpProxyAgent } = await import('undici');
  // Many proxies allow tunnels to port 443 only, so plain HTTP is forwarded instead.
  return new EnvHttpProxyAgent({
    httpsProxy: proxyIn('HTTPS_PROXY'),
    httpProxy: proxyIn('HTTP_PROXY'),
    proxyTunnel: false,
  });
}

/** As for curl and git, the name in lower case wins, and the scheme may be left out. */
function proxyIn(name: 'HTTPS_PROXY' | 'HTTP_PROXY'): string {
  const value = (process.env[name.toLowerCase()] ?? process.env[name] ?? '').trim();
  if (!value) return '';
  const address = value.includes('://') ? value : `http://${value}`;
  // The value is not quoted, since it may hold a password.
  if (!URL.canParse(address)) throw new Error(`${name} must be an address, such as http://proxy.example:3128`);
  return address;
}
