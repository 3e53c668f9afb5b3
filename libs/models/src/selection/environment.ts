import { ModelChoice, Provider, PROVIDERS, WakelineError } from '@wakeline/domain';
import type { RemoteProvider } from '../providers/connection.js';

/** The variable that sets each provider's base URL. */
export const URL_VARIABLES: Record<RemoteProvider, string> = {
  gemini: 'WAKELINE_GEMINI_URL',
  anthropic: 'WAKELINE_ANTHROPIC_URL',
  bedrock: 'WAKELINE_BEDROCK_URL',
  openai: 'WAKELINE_OPENAI_PLATFORM_URL',
  'openai-compatible': 'WAKELINE_OPENAI_URL',
};

/** What a worker's environment variables set for models. The pool's settings override all but the URLs. */
export interface ModelEnvironment {
  provider: Provider | undefined;
  model: string | undefined;
  /** The region is not validated here, because other programs set AWS_REGION too, and only Bedrock needs it. */
  region: string | undefined;
  urls: Partial<Record<Provider, string | undefined>>;
}

/**
 * Reads and validates the environment variables that choose a model and its provider's URL.
 *
 * No error message quotes a value, because the value may be a misplaced key, or a URL with a password.
 * `flagsByVariable` has the CLI flags that stood in for variables, so that a message names what the user typed.
 */
export function readModelEnvironment(
  env: Record<string, string | undefined>,
  flagsByVariable: Record<string, string | undefined> = {},
): ModelEnvironment {
  const valueOf = (variable: string): string | undefined => env[variable]?.trim() || undefined;
  const typedNameOf = (variable: string): string => flagsByVariable[variable] ?? variable;

  const provider = Provider.optional().safeParse(valueOf('WAKELINE_PROVIDER'));
  if (!provider.success) throw validationError('WAKELINE_PROVIDER', `must be one of ${PROVIDERS.join(', ')}`);

  const model = ModelChoice.shape.model.safeParse(valueOf('WAKELINE_MODEL'));
  if (!model.success) {
    throw validationError(typedNameOf('WAKELINE_MODEL'), model.error.issues[0]?.message ?? 'must be a model id');
  }

  const urls = Object.entries(URL_VARIABLES).map(
    ([remoteProvider, variable]) => [remoteProvider, parseBaseUrl(valueOf(variable), typedNameOf(variable))] as const,
  );
  return { provider: provider.data, model: model.data, region: valueOf('AWS_REGION'), urls: Object.fromEntries(urls) };
}

/** Returns the URL without trailing slashes. `name` is the variable or flag that an error blames. */
function parseBaseUrl(text: string | undefined, name: string): string | undefined {
  if (text === undefined) return undefined;
  if (!/^https?:\/\//i.test(text) || !URL.canParse(text)) {
    throw validationError(name, 'must be an address that starts with http:// or https://');
  }

  const url = new URL(text);
  if (url.username || url.password) {
    throw validationError(name, 'must hold no user or password; use `wakeline secret set`');
  }
  if (url.search || url.hash) throw validationError(name, 'must end with its path, and have no "?" or "#"');
  return url.origin + url.pathname.replace(/\/+$/, '');
}

function validationError(name: string, rule: string): WakelineError {
  return new WakelineError('validation', `${name} ${rule}`);
}
