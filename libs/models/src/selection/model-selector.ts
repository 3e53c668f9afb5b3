import { createHmac, randomBytes } from 'node:crypto';
import type { EmbeddingModelV3, LanguageModelV3, ProviderV3 } from '@ai-sdk/provider';
import {
  EMBEDDING_PROVIDERS,
  PROVIDERS,
  type ProviderFindings,
  type ModelChoice,
  type Provider,
  type SettingsSummary,
} from '@wakeline/domain';
import { AgentError } from '@wakeline/worker';
import { LRUCache } from 'lru-cache';
import { checkProvider } from '../checks/check-provider.js';
import { Keyring } from '../credentials/keyring.js';
import { credentialsOf } from '../credentials/provider-credentials.js';
import type { Embedder } from '../inference/embed.js';
import { CLIENT_FACTORIES } from '../providers/clients.js';
import type { ProviderConnection, RemoteProvider } from '../providers/connection.js';
import { echoModel } from '../providers/echo-model.js';
import type { ChosenModel } from './chosen-model.js';
import { readModelEnvironment, type ModelEnvironment } from './environment.js';
import { MISSING_CUSTOM_MODEL, unmetRequirementsOf, type ModelConfig, type UnmetRequirement } from './requirements.js';

const MAX_CACHED_CLIENTS = 16;
const FINGERPRINT_CHARS = 32;
/** An unsalted fingerprint would let whoever reads it test guesses at a weak key. */
const FINGERPRINT_SALT = randomBytes(32);

const NO_PROVIDER_MESSAGE =
  'No model provider is chosen. Run `wakeline settings change default --provider PROVIDER --model MODEL` with ' +
  'gemini, bedrock, anthropic, openai or openai-compatible, and give it its key with `wakeline secret set NAME`. ' +
  'To try things out, `--provider echo` needs no key.';

export interface ModelSelectorOptions {
  env: Record<string, string | undefined>;
  /** The folder of key files. */
  secretsDir?: string | undefined;
  /** The model of the application that hosts the worker. It is offered as the provider `custom`. */
  model?: LanguageModelV3 | undefined;
  /** The hosting application's model for embeddings. */
  embeddingModel?: EmbeddingModelV3 | undefined;
  /** The provider to use when the settings, the environment and the application give none. */
  fallback?: Provider | undefined;
}

/**
 * Turns the provider and model that a pool's settings name into a model that can be called. The keys and URLs come
 * only from this worker's own configuration, so no caller of the API can read a key or send it elsewhere.
 */
export class ModelSelector {
  /** The provider that is used while the settings name none. */
  readonly defaultProvider: Provider | undefined;
  private readonly environment: ModelEnvironment;
  private readonly keyring: Keyring;
  private readonly customModel: LanguageModelV3 | undefined;
  private readonly customEmbeddingModel: EmbeddingModelV3 | undefined;
  private readonly lastChosenByProvider = new Map<Provider, ChosenModel>();
  private readonly clients = new LRUCache<string, Promise<ProviderV3>>({ max: MAX_CACHED_CLIENTS });
  private readonly redact = (text: string): string => this.keyring.redact(text);

  constructor({ env, secretsDir, model, embeddingModel, fallback }: ModelSelectorOptions) {
    this.environment = readModelEnvironment(env);
    this.keyring = new Keyring(env, secretsDir);
    this.customModel = model;
    this.customEmbeddingModel = embeddingModel;
    this.defaultProvider = this.environment.provider ?? (model ? 'custom' : fallback);
  }

  /** Returns the language model for a choice, or throws `INITIALIZATION_FAILED` with all that is missing. */
  async choose(choice: ModelChoice): Promise<ChosenModel> {
    const provider = choice.provider ?? this.defaultProvider;
    if (!provider) throw new AgentError('INITIALIZATION_FAILED', NO_PROVIDER_MESSAGE);

    const config = this.configOf(provider, choice);
    const fingerprint = fingerprintOf(config);
    this.assertUsable(config);
    const lastChosen = this.lastChosenByProvider.get(provider);
    if (lastChosen?.fingerprint === fingerprint) return lastChosen;

    const model = await this.loadModel(config).catch((error: unknown) => {
      throw AgentError.from(error, 'INITIALIZATION_FAILED', `The library for ${provider} could not be loaded`);
    });
    const chosen = { provider, modelId: model.modelId, model, url: config.url, fingerprint, redact: this.redact };
    this.lastChosenByProvider.set(provider, chosen);
    return chosen;
  }

  /** Whether the settings or the hosting application name an embedding model. */
  hasEmbeddingModel({ embeddingModel }: SettingsSummary): boolean {
    return Boolean(embeddingModel || this.customEmbeddingModel);
  }

  /** Returns the embedding model that the settings name, or else the hosting application's, if there is one. */
  async chooseEmbedder(settings: SettingsSummary): Promise<Embedder | undefined> {
    const { customEmbeddingModel: custom, redact } = this;
    const modelId = settings.embeddingModel;
    if (!modelId) return custom && { provider: 'custom', modelId: custom.modelId, model: custom, redact };

    const requestedProvider = settings.embeddingProvider ?? settings.provider ?? this.defaultProvider;
    const provider = EMBEDDING_PROVIDERS.find((name) => name === requestedProvider);
    if (!provider) {
      const advice = `Set embeddingProvider to one of ${EMBEDDING_PROVIDERS.join(', ')}`;
      throw new AgentError('INITIALIZATION_FAILED', advice);
    }

    const config = this.configOf(provider, { model: modelId, region: settings.region });
    this.assertUsable(config);
    const client = await this.clientOf(provider, config);
    return { provider, modelId, model: client.embeddingModel(modelId), url: config.url, redact };
  }

  /** Tests whether a choice's provider answers. Throws if anything other than the model is missing. */
  async check(choice: ModelChoice, signal: AbortSignal): Promise<ProviderFindings> {
    const provider = choice.provider ?? this.defaultProvider;
    if (!provider || provider === 'echo' || provider === 'custom') return {};

    const config = this.configOf(provider, choice);
    // The check lists the provider's models to help the user choose, so a placeholder stands in for a missing model.
    this.assertUsable({ ...config, model: config.model ?? 'any' });
    const model = config.model ? await this.loadModel(config) : undefined;
    return checkProvider({ provider, connection: this.connectionOf(config), model, redact: this.redact }, signal);
  }

  /** Lists what this worker's own configuration does not supply, for every provider, as `provider:name`. */
  listMissing(): string[] {
    return PROVIDERS.flatMap((provider) => {
      const unmet = this.findUnmetRequirements(this.configOf(provider, {}));
      return unmet.map(({ name }) => `${provider}:${name}`);
    });
  }

  /** Calls `onChange` within a second of each change to a key file, until `close`. */
  watchKeyFiles(onChange: () => void): void {
    this.keyring.watch(onChange);
  }

  close(): void {
    this.keyring.close();
  }

  private configOf(provider: Provider, choice: ModelChoice): ModelConfig {
    const { model, region, urls } = this.environment;
    // WAKELINE_MODEL names a model of the default provider, and would mean nothing to another provider.
    const defaultModel = provider === this.defaultProvider ? model : undefined;
    return {
      provider,
      model: choice.model ?? defaultModel,
      region: choice.region ?? region,
      url: urls[provider],
      ...credentialsOf(provider, this.keyring, this.environment),
    };
  }

  private findUnmetRequirements(config: ModelConfig): UnmetRequirement[] {
    if (config.provider === 'custom') return this.customModel ? [] : [MISSING_CUSTOM_MODEL];
    if (config.provider === 'echo') return [];
    return unmetRequirementsOf(config);
  }

  private assertUsable(config: ModelConfig): void {
    const unmet = this.findUnmetRequirements(config);
    if (unmet.length === 0) return;

    const advice = unmet.map((requirement) => requirement.advice).join(' ');
    throw new AgentError('INITIALIZATION_FAILED', `The provider ${config.provider} can't be used yet. ${advice}`);
  }

  private async loadModel(config: ModelConfig): Promise<LanguageModelV3> {
    const { provider, model = '' } = config;
    if (provider === 'echo') return echoModel;
    if (provider === 'custom') return this.customModel as LanguageModelV3;

    const client = await this.clientOf(provider, config);
    return client.languageModel(model);
  }

  /** A client is reused until its keys change, because the client caches the credentials that AWS has issued. */
  private clientOf(provider: RemoteProvider, config: ModelConfig): Promise<ProviderV3> {
    const connection = this.connectionOf(config);
    const cacheKey = JSON.stringify([provider, connection.region, connection.keys]);
    const client = this.clients.get(cacheKey) ?? CLIENT_FACTORIES[provider](connection);
    this.clients.set(cacheKey, client);
    return client;
  }

  private connectionOf({ region = '', url, keys }: ModelConfig): ProviderConnection {
    const keysByName = Object.fromEntries(keys.map(({ name, value }) => [name, value]));
    return { region, url, keys: keysByName, onSecret: (secret) => this.keyring.addSecret(secret) };
  }
}

function fingerprintOf({ provider, model, region, keys }: ModelConfig): string {
  const identity = JSON.stringify([provider, model, region, keys.map(({ value }) => value)]);
  return createHmac('sha256', FINGERPRINT_SALT).update(identity).digest('hex').slice(0, FINGERPRINT_CHARS);
}
