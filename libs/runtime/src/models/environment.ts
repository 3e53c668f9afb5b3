import { ModelChoice, Provider, PROVIDERS, WakelineError } from '@wakeline/domain';
import type { MODEL_VARIABLES } from './keys.js';

export interface Environment {
  provider: Provider | undefined;
  model: string | undefined;
  /** Not checked here: other programs set it, and only Bedrock needs it. */
  region: string | undefined;
  urls: Partial<Record<Provider, string | undefined>>;
}

type Env = Record<string, string | undefined>;

/** No message quotes a value: it may be a key in the wrong place, or an address with a password. */
export function readEnvironment(env: Env): Environment {
  const provider = Provider.optional().safeParse(valueOf(env, 'WAKELINE_PROVIDER'));
  if (!provider.success) throw invalid('WAKELINE_PROVIDER', `must be one of ${PROVIDERS.join(', ')}`);
  const model = ModelChoice.shape.model.safeParse(valueOf(env, 'WAKELINE_MODEL'));
  if (!model.success) throw invalid('WAKELINE_MODEL', model.error.issues[0]?.message ?? 'must be a model id');
  return {
    provider: provider.data,
    model: model.data,
    region: valueOf(env, 'AWS_REGION'),
    urls: {
      gemini: address(env, 'WAKELINE_GEMINI_URL'),
      anthropic: address(env, 'WAKELINE_ANTHROPIC_URL'),
      bedrock: address(env, 'WAKELINE_BEDROCK_URL'),
      openai: address(env, 'WAKELINE_OPENAI_PLATFORM_URL'),
      'openai-compatible': address(env, 'WAKELINE_OPENAI_URL'),
    },
  };
}

function address(env: Env, name: keyof typeof MODEL_VARIABLES): string | undefined {
  const text = valueOf(env, name);
  if (text === undefined) return undefined;
  if (!/^https?:\/\//i.test(text) || !URL.canParse(text)) {
    throw invalid(name, 'must be an address that starts with http:// or https://');
  }
  const url = new URL(text);
  if (url.username || url.password) throw invalid(name, 'must hold no user or password; use `wakeline secret set`');
  if (url.search || url.hash) throw invalid(name, 'must end with its path, and have no "?" or "#"');
  return url.origin + url.pathname.replace(/\/+$/, '');
}

function valueOf(env: Env, name: string): string | undefined {
  return env[name]?.trim() || undefined;
}

function invalid(name: keyof typeof MODEL_VARIABLES, why: string): WakelineError {
  return new WakelineError('validation', `${name} ${why}`);
}
