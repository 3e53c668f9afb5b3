import { ModelChoice, type Provider } from '@wakeline/domain';
import type { Credentials } from '../credentials/provider-credentials.js';

/** The settings' choice of a model, completed with the worker's own defaults, URL and keys. */
export interface ModelConfig extends Credentials {
  provider: Provider;
  model: string | undefined;
  region: string | undefined;
  url: string | undefined;
}

/** A setting, key or variable that a provider needs, and that is missing or invalid. */
export interface UnmetRequirement {
  name: string;
  /** Tells the user what is wrong, and what to do. */
  advice: string;
}

/** Gemini's library puts an id with a slash straight after the base URL, where the id could name any resource. */
const SAFE_GEMINI_MODEL_ID = /^((models|tunedModels)\/)?\w[\w.-]*$/;

export const MISSING_CUSTOM_MODEL: UnmetRequirement = {
  name: "an application's own model",
  advice:
    'Only an application that hosts the worker can supply that model; choose another provider with ' +
    '`wakeline settings change default --provider PROVIDER --model MODEL`.',
};

const MISSING_SERVER_URL: UnmetRequirement = {
  name: 'WAKELINE_OPENAI_URL',
  advice:
    "WAKELINE_OPENAI_URL is missing: set it in the worker's environment, or start `wakeline dev` with " +
    '`--provider openai-compatible --model-url URL`.',
};

/** Lists all that the user must supply or fix before a remote provider can be called. It makes no request. */
export function unmetRequirementsOf(config: ModelConfig): UnmetRequirement[] {
  return [...checkUrl(config), ...checkKeys(config), ...checkModel(config), ...checkRegion(config)];
}

function checkUrl({ provider, url }: ModelConfig): UnmetRequirement[] {
  return provider === 'openai-compatible' && !url ? [MISSING_SERVER_URL] : [];
}

function checkKeys({ keys, missingKeys }: ModelConfig): UnmetRequirement[] {
  const unmet: UnmetRequirement[] = missingKeys.map((name) => ({
    name,
    advice: `${name} is missing: run \`wakeline secret set ${name}\`, or set it in the worker's environment.`,
  }));

  for (const { name, problem, isFromFile } of keys) {
    if (!problem) continue;
    const source = isFromFile ? 'file' : 'variable';
    const advice = `The ${source} ${name} ${problem}: give the key alone to \`wakeline secret set ${name}\`.`;
    unmet.push({ name, advice });
  }
  return unmet;
}

function checkModel({ provider, model }: ModelConfig): UnmetRequirement[] {
  if (model && isValidModelId(provider, model)) return [];

  const problem = model ? `is not an id that ${provider} takes` : 'is missing';
  return [{ name: 'model', advice: `The model ${problem}: run \`${changeCommandOf(provider)} --model MODEL\`.` }];
}

function checkRegion({ provider, region }: ModelConfig): UnmetRequirement[] {
  if (provider !== 'bedrock') return [];
  if (region && ModelChoice.safeParse({ region }).success) return [];

  const problem = region ? 'is not an AWS region, such as eu-west-1' : 'is missing';
  const advice = `The region ${problem}: run \`${changeCommandOf(provider)} --region REGION\`, or set AWS_REGION.`;
  return [{ name: 'region', advice }];
}

function isValidModelId(provider: Provider, model: string): boolean {
  if (!ModelChoice.safeParse({ model }).success) return false;
  return provider !== 'gemini' || SAFE_GEMINI_MODEL_ID.test(model);
}

function changeCommandOf(provider: Provider): string {
  return `wakeline settings change default --provider ${provider}`;
}
