// What `--proxy` changes in a program's environment, for `wakeline exec` and `wakeline work`.
import { PROXY_BASE_PATHS } from '@wakeline/domain';
import type { Environment } from '@wakeline/process';
import { issueProxyKey, proxyUrlOf, type Client } from '@wakeline/sdk';

export interface ProxyFlags {
  proxy?: boolean;
  proxyUrl?: string;
  url?: string;
}

/** Each of these variables is where some SDK or coding agent looks for a provider's key. */
const KEY_VARIABLES = [
  'OPENAI_API_KEY',
  'CODEX_API_KEY',
  'ANTHROPIC_API_KEY',
  'GEMINI_API_KEY',
  'GOOGLE_GENERATIVE_AI_API_KEY',
];

/** With any of these, the program could reach a provider past its caps, or under another name than its own. */
const REMOVED_VARIABLES = [
  'OPENAI_PLATFORM_API_KEY',
  'ANTHROPIC_AUTH_TOKEN',
  'GOOGLE_API_KEY',
  'AWS_BEARER_TOKEN_BEDROCK',
  'WAKELINE_TOKEN',
  'WAKELINE_TOKEN_FILE',
];

/** The proxy's address, if the flags ask for the proxy. Call it first, so that a bad address fails before any work. */
export function proxyAddressOf(flags: ProxyFlags): string | undefined {
  return flags.proxy || flags.proxyUrl !== undefined ? proxyUrlOf(flags) : undefined;
}

/** Issues a key under a lease, and returns the variables that send a program's model calls to the proxy with it. */
export async function issueProxyEnvironment(
  client: Client,
  proxyUrl: string,
  grant: Parameters<typeof issueProxyKey>[1],
  signal: AbortSignal,
): Promise<Environment> {
  const key = await issueProxyKey(client, grant, { signal, retryMs: Infinity });
  return {
    ...Object.fromEntries(REMOVED_VARIABLES.map((name) => [name, undefined])),
    ...Object.fromEntries(KEY_VARIABLES.map((name) => [name, key])),
    OPENAI_BASE_URL: proxyUrl + PROXY_BASE_PATHS.openai,
    OPENAI_API_BASE: proxyUrl + PROXY_BASE_PATHS.openai,
    ANTHROPIC_BASE_URL: proxyUrl + PROXY_BASE_PATHS.anthropic,
    GOOGLE_GEMINI_BASE_URL: proxyUrl + PROXY_BASE_PATHS.gemini,
  };
}
