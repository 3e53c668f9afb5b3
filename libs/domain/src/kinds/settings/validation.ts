import { z } from 'zod';
import { ById, Name } from '../../core/index.js';
import { ModelChoice, Provider } from './values.js';

export const MAX_LISTED_MODELS = 200;
/** The most checks that a worker is asked for at once. */
export const MAX_CHECKS = 16;

/** Asks each worker of a pool whether a provider answers. It has no address: a worker only uses its own. */
export const ProviderCheck = z.object({ id: Name, choice: z.object(ModelChoice.shape) });
export type ProviderCheck = z.infer<typeof ProviderCheck>;

const Findings = z.object({
  problem: z.string().max(2000).optional().describe("Why the provider can't be used, though nothing is missing"),
  warning: z.string().max(2000).optional().describe('A doubt that only a real message can settle'),
  models: z.array(z.string().max(256)).max(MAX_LISTED_MODELS).optional().describe('The models that it lists'),
});
export type Findings = z.infer<typeof Findings>;

/** What a worker tells of itself, every few seconds. It is not stored. */
export const Offer = ById.extend({
  worker: Name,
  provider: Provider.optional().describe('The one that it uses while the settings name none'),
  lacks: z
    .union([Name, z.array(Name).max(64)])
    .optional()
    .describe('What it lacks, each as provider:name'),
  checked: z
    .array(Findings.extend({ id: Name }))
    .max(MAX_CHECKS)
    .optional()
    .describe('What it found in the checks that it was asked for'),
});
export type Offer = z.output<typeof Offer>;

export const Validation = z.object({
  valid: z.boolean(),
  provider: Provider.nullable(),
  missing: z.array(z.string()).describe("Settings, and the names of a worker's keys and variables"),
  workers: z.int().describe('How many workers of the pool were heard'),
  ...Findings.shape,
});
export type Validation = z.infer<typeof Validation>;

function isRemote(provider: Provider | undefined): boolean {
  return provider !== undefined && provider !== 'echo' && provider !== 'custom';
}

/** Any worker may get a turn, so what one of them lacks is missing. */
export function validateSettings(given: ModelChoice, offers: readonly Offer[]): Validation {
  const lacksOf = ({ provider: own, lacks = [] }: Offer): string[] => {
    const provider = given.provider ?? own;
    if (!provider) return ['provider'];
    const names = [lacks]
      .flat()
      .flatMap((lack) => (lack.startsWith(`${provider}:`) ? lack.slice(provider.length + 1) : []));
    return names.filter((name) => !((name === 'model' || name === 'region') && given[name]));
  };
  const unheard = [
    ...(given.provider ? [] : ['provider']),
    ...(isRemote(given.provider) && !given.model ? ['model'] : []),
    ...(given.provider === 'bedrock' && !given.region ? ['region'] : []),
    'a running worker',
  ];
  const missing = offers.length > 0 ? [...new Set(offers.flatMap(lacksOf))] : unheard;
  const provider = given.provider ?? offers[0]?.provider ?? null;
  return { valid: missing.length === 0, provider, missing, workers: offers.length };
}

/** A provider is asked even while the model is missing, since its list of models helps to choose one. */
export function needsCheck(given: ModelChoice, offers: readonly Offer[]): boolean {
  const { missing } = validateSettings(given, offers);
  return (
    missing.every((name) => name === 'model') && offers.some(({ provider }) => isRemote(given.provider ?? provider))
  );
}

export function findingsOf({ checked }: Offer, checkId: string): Findings | undefined {
  return checked?.find(({ id }) => id === checkId);
}

/** Adds what the workers found. The provider is usable only if every one of them has reached it. */
export function withFindings(validation: Validation, offers: readonly Offer[], checkId: string): Validation {
  const all = offers.map(
    (offer): Findings =>
      findingsOf(offer, checkId) ?? { problem: `The worker ${offer.worker} did not check the provider in time.` },
  );
  const problem = all.find((found) => found.problem)?.problem;
  const warning = all.find((found) => found.warning)?.warning;
  const models = all.find((found) => found.models)?.models;
  return { ...validation, valid: validation.valid && !problem, problem, warning, models };
}
