import { createHmac, randomBytes } from 'node:crypto';
import type { LanguageModelV3 } from '@ai-sdk/provider';
import { PROVIDERS, type ModelChoice, type Provider } from '@wakeline/domain';
import { AgentError } from '../agent-error.js';
import { CLIENTS } from './clients.js';
import { credentialsOf } from './credentials.js';
import { echo } from './echo.js';
import { readEnvironment, type Environment } from './environment.js';
import { Keyring } from './keyring.js';
import { needsOf, OWN_MODEL, type Need, type Plan } from './needs.js';

export interface ModelsOptions {
  env: Record<string, string | undefined>;
  secretsDir?: string | undefined;
  /** The hosting application's own, as the provider `custom`. */
  model?: LanguageModelV3 | undefined;
  fallback?: Provider | undefined;
}

export interface Chosen {
  provider: Provider;
  modelId: string;
  model: LanguageModelV3;
  /** Changes with the provider, model, region or that provider's key. It means nothing to another process. */
  fingerprint: string;
  /** Removes every known key, also one that was just replaced. */
  redact(text: string): string;
}

/** A plain hash would let its reader test guesses at a weak key. */
const SALT = randomBytes(32);

/** Turns the settings' choice into a model to call, with this worker's keys and addresses. */
export class Models {
  /** Used while the settings name none. */
  readonly provider: Provider | undefined;
  private readonly environment: Environment;
  private readonly keyring: Keyring;
  private readonly own: LanguageModelV3 | undefined;
  private readonly latest = new Map<Provider, Chosen>();

  constructor({ env, secretsDir, model, fallback }: ModelsOptions) {
    this.environment = readEnvironment(env);
    this.keyring = new Keyring(env, secretsDir);
    this.own = model;
    this.provider = this.environment.provider ?? (model ? 'custom' : fallback);
  }

  async choose(choice: ModelChoice): Promise<Chosen> {
    const provider = choice.provider ?? this.provider;
    if (!provider) {
      throw new AgentError(
        'INITIALIZATION_FAILED',
        'No model provider is chosen. Run `wakeline settings change default --provider PROVIDER --model MODEL` with ' +
          'gemini, bedrock, anthropic or openai-compatible, and give it its key with `wakeline secret set NAME`.',
      );
    }
    const plan = this.plan(provider, choice);
    const fingerprint = createHmac('sha256', SALT)
      .update(JSON.stringify(identityOf(plan)))
      .digest('hex')
      .slice(0, 32);
    const advice = this.needs(plan).map((need) => need.advice);
    if (advice.length > 0) {
      throw new AgentError('INITIALIZATION_FAILED', `The provider ${provider} can't be used yet. ${advice.join(' ')}`);
    }
    const cached = this.latest.get(provider);
    if (cached?.fingerprint === fingerprint) return cached;

    const model = await this.connect(plan).catch((error: unknown) => {
      throw AgentError.from(error, 'INITIALIZATION_FAILED', `The library for ${provider} could not be loaded`);
    });
    const redact = (text: string): string => this.keyring.redact(text);
    const chosen = { provider, modelId: model.modelId, model, fingerprint, redact };
    this.latest.set(provider, chosen);
    return chosen;
  }

  /** What this worker alone can't supply, for every provider, as `provider:name`. */
  lacks(): string[] {
    return PROVIDERS.flatMap((provider) =>
      this.needs(this.plan(provider, {})).map(({ name }) => `${provider}:${name}`),
    );
  }

  /** Calls back within a second of a change to a key file. */
  watch(onChange: () => void): void {
    this.keyring.watch(onChange);
  }

  close(): void {
    this.keyring.close();
  }

  private plan(provider: Provider, choice: ModelChoice): Plan {
    const { model, region, urls } = this.environment;
    return {
      provider,
      model: choice.model ?? (provider === this.provider ? model : undefined),
      region: choice.region ?? region,
      url: urls[provider],
      ...credentialsOf(provider, this.keyring),
    };
  }

  private needs(plan: Plan): Need[] {
    if (plan.provider === 'custom') return this.own ? [] : [OWN_MODEL];
    return plan.provider === 'echo' ? [] : needsOf(plan);
  }

  private async connect({ provider, model = '', region = '', url, keys }: Plan): Promise<LanguageModelV3> {
    if (provider === 'echo') return echo;
    if (provider === 'custom') return this.own as LanguageModelV3;
    const values = Object.fromEntries(keys.map(({ name, value }) => [name, value]));
    return CLIENTS[provider]({ modelId: model, region, url, keys: values });
  }
}

function identityOf({ provider, model, region, keys }: Plan): unknown[] {
  return [provider, model, region, keys.map(({ value }) => value)];
}
