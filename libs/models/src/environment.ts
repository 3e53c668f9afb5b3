import { ModelChoice, Provider, PROVIDERS, WakelineError } from '@wakeline/domain';
import type { RemoteProvider } from './clients.js';

export const URL_VARIABLES: Record<RemoteProvider, string> = {
  gemini: 'WAKELINE_GEMINI_URL',
  anthropic: 'WAKELINE_ANTHROPIC_URL',
  bedrock: 'WAKELINE_BEDROCK_URL',
  openai: 'WAKELINE_OPENAI_PLATFORM_URL',
  'openai-compatible': 'WAKELINE_OPENAI_URL',
};

export interface Environment {
  provider: Provider | undefined;
  model: string | undefined;
  /** Not checked here: other programs set it, and only Bedrock needs it. */
  region: string | undefined;
  urls: Partial<Record<Provider, string | undefined>>;
}

type Env = Record<string, string | undefined>;

/**
 * No message quotes a value: it may be a key in the wrong place, or an address with a password.
 * `flagOf` has the flags that stood in for variables, so that a message names what was typed.
 */
export function readEnvironment(env: Env, flagOf: Env = {}): Environment {
  const valueOf = (name: string): string | undefined => env[name]?.trim() || undefined;
  const provider = Provider.optional().safeParse(valueOf('WAKELINE_PROVIDER'));
  if (!provider.success) throw invalid('WAKELINE_PROVIDER', `must be one of ${PROVIDERS.join(', ')}`);
  const model = ModelChoice.shape.model.safeParse(valueOf('WAKELINE_MODEL'));
  if (!model.success)
    throw invalid(flagOf.WAKELINE_MODEL ?? 'WAKELINE_MODEL', model.error.issues[0]?.message ?? 'must be a model id');
  const urls = Object.entries(URL_VARIABLES).map(
    ([remoteProvider, variable]) => [remoteProvider, address(valueOf(variable), flagOf[variable] ?? variable)] as const,
  );
  return { provider: provider.data, model: model.data, region: valueOf('AWS_REGION'), urls: Object.fromEntries(urls) };
}

function address(text: string | undefined, name: string): string | undefined {
  if (text === undefined) return undefined;
  if (!/^https?:\/\//i.test(text) || !URL.canParse(text)) {
    throw invalid(name, 'must be an address that starts with http:// or https://');
  }
  const url = new URL(text);
  if (url.username || url.password) throw invalid(name, 'must hold no user or password; use `wakeline secret set`');
  if (url.search || url.hash) throw invalid(name, 'must end with its path, and have no "?" or "#"');
  return url.origin + url.pathname.replace(/\/+$/, '');
}

function invalid(name: string, why: string): WakelineError {
  return new WakelineError('validation', `${name} ${why}`);
}
