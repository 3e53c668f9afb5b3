import { createHmac, randomBytes } from 'node:crypto';
import type { EmbeddingModelV3, LanguageModelV3, ProviderV3 } from '@ai-sdk/provider';
import {
  EMBEDDING_PROVIDERS,
  PROVIDERS,
  type Findings,
  type ModelChoice,
  type Provider,
  type SettingsSummary,
} from '@wakeline/domain';
import { AgentError } from '@wakeline/worker';
import { LRUCache } from 'lru-cache';
import { checkProvider } from './check.js';
import type { Chosen } from './chosen.js';
import { CLIENTS, type Connection, type RemoteProvider } from './clients.js';
import { credentialsOf } from './credentials.js';
import { echo } from './echo.js';
import type { Embedder } from './embed.js';
import { readEnvironment, type Environment } from './environment.js';
import { Keyring } from './keyring.js';
import { needsOf, OWN_MODEL, type Need, type Plan } from './needs.js';

export interface ModelsOptions {
  env: Record<string, string | undefined>;
  secretsDir?: string | undefined;
  /** The hosting application's own, as the provider `custom`. */
  model?: LanguageModelV3 | undefined;
  embeddingModel?: EmbeddingModelV3 | undefined;
  fallback?: Provider | undefined;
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
  private readonly ownEmbedder: EmbeddingModelV3 | undefined;
  private readonly latest = new Map<Provider, Chosen>();
  private readonly clients = new LRUCache<string, Promise<ProviderV3>>({ max: 16 });

  constructor({ env, secretsDir, model, embeddingModel, fallback }: ModelsOptions) {
    this.environment = readEnvironment(env);
    this.keyring = new Keyring(env, secretsDir);
    this.own = model;
    this.ownEmbedder = embeddingModel;
    this.provider = this.environment.provider ?? (model ? 'custom' : fallback);
  }

  async choose(choice: ModelChoice): Promise<Chosen> {
    const provider = choice.provider ?? this.provider;
    if (!provider) {
      throw new AgentError(
        'INITIALIZATION_FAILED',
        'No model provider is chosen. Run `wakeline settings change default --provider PROVIDER --model MODEL` with ' +
          'gemini, bedrock, anthropic, openai or openai-compatible, and give it its key with `wakeline secret set NAME`. ' +
          'To try things out, `--provider echo` needs no key.',
      );
    }
    const plan = this.plan(provider, choice);
    const fingerprint = createHmac('sha256', SALT)
      .update(JSON.stringify(identityOf(plan)))
      .digest('hex')
      .slice(0, 32);
    this.checkNeeds(plan);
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

  /** Whether the settings or the hosting application name an embedding model. */
  embeds({ embeddingModel }: SettingsSummary): boolean {
    return Boolean(embeddingModel || this.ownEmbedder);
  }

  async embedder({
    embeddingProvider,
    embeddingModel: model,
    region,
    ...settings
  }: SettingsSummary): Promise<Embedder | undefined> {
    const redact = (text: string): string => this.keyring.redact(text);
    const own = this.ownEmbedder;
    if (!model) return own && { provider: 'custom', modelId: own.modelId, model: own, redact };
    const wanted = embeddingProvider ?? settings.provider ?? this.provider;
    const provider = EMBEDDING_PROVIDERS.find((name) => name === wanted);
    if (!provider)
      throw new AgentError(
        'INITIALIZATION_FAILED',
        `Set embeddingProvider to one of ${EMBEDDING_PROVIDERS.join(', ')}`,
      );
    const plan = this.plan(provider, { model, region });
    this.checkNeeds(plan);
    return { provider, modelId: model, model: (await this.clientOf(provider, plan)).embeddingModel(model), redact };
  }

  /** Asks the provider whether it answers. It throws if anything but the model is missing. */
  async check(choice: ModelChoice, signal: AbortSignal): Promise<Findings> {
    const provider = choice.provider ?? this.provider;
    if (!provider || provider === 'echo' || provider === 'custom') return {};
    const plan = this.plan(provider, choice);
    // The provider's list of models helps to choose one, so a placeholder keeps a missing model from being an error.
    this.checkNeeds({ ...plan, model: plan.model ?? 'any' });
    const model = plan.model ? await this.connect(plan) : undefined;
    const redact = (text: string): string => this.keyring.redact(text);
    return checkProvider({ provider, connection: this.connectionOf(plan), model, redact }, signal);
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
      ...credentialsOf(provider, this.keyring, this.environment),
    };
  }

  private needs(plan: Plan): Need[] {
    if (plan.provider === 'custom') return this.own ? [] : [OWN_MODEL];
    return plan.provider === 'echo' ? [] : needsOf(plan);
  }

  private checkNeeds(plan: Plan): void {
    const advice = this.needs(plan).map((need) => need.advice);
    if (advice.length > 0)
      throw new AgentError(
        'INITIALIZATION_FAILED',
        `The provider ${plan.provider} can't be used yet. ${advice.join(' ')}`,
      );
  }

  private async connect(plan: Plan): Promise<LanguageModelV3> {
    const { provider, model = '' } = plan;
    if (provider === 'echo') return echo;
    if (provider === 'custom') return this.own as LanguageModelV3;
    return (await this.clientOf(provider, plan)).languageModel(model);
  }

  /** A client is kept for as long as its keys last, since it holds the credentials that AWS has issued. */
  private clientOf(provider: RemoteProvider, plan: Plan): Promise<ProviderV3> {
    const connection = this.connectionOf(plan);
    const id = JSON.stringify([provider, connection.region, connection.keys]);
    const client = this.clients.get(id) ?? CLIENTS[provider](connection);
    this.clients.set(id, client);
    return client;
  }

  private connectionOf({ region = '', url, keys }: Plan): Connection {
    const values = Object.fromEntries(keys.map(({ name, value }) => [name, value]));
    return { region, url, keys: values, onSecret: (secret) => this.keyring.hide(secret) };
  }
}

function identityOf({ provider, model, region, keys }: Plan): unknown[] {
  return [provider, model, region, keys.map(({ value }) => value)];
}
