// Works out whether a pool's workers can use the model that its settings choose, for `wakeline settings validate`.
//
// Only workers have keys and providers' addresses. So each worker regularly sends an "offer" that lists what it lacks.
// Lifecycle's reply to an offer can ask the worker to check a provider, and a later offer has the worker's findings.
import { z } from 'zod';
import { EntityQueryInput, Name } from '../../core/index.js';
import { ModelChoice, Provider } from './values.js';

export const MAX_LISTED_MODELS = 200;
/** The maximum number of provider checks that a worker is asked to run at once. */
export const MAX_PROVIDER_CHECKS = 16;

/** Asks a pool's workers to check that a provider answers. It names no address: each worker uses only its own. */
export const ProviderCheck = z.object({ id: Name, choice: z.object(ModelChoice.shape) });
export type ProviderCheck = z.infer<typeof ProviderCheck>;

/** What one worker found when it checked a provider. */
const ProviderFindings = z.object({
  problem: z.string().max(2000).optional().describe("Why the provider can't be used, though nothing is missing"),
  warning: z.string().max(2000).optional().describe('A doubt that only a real message can settle'),
  models: z.array(z.string().max(256)).max(MAX_LISTED_MODELS).optional().describe('The models that the provider lists'),
});
export type ProviderFindings = z.infer<typeof ProviderFindings>;

/** What a worker reports about itself every few seconds. An offer is not stored in the log. */
export const WorkerOffer = EntityQueryInput.extend({
  worker: Name.describe("The name of the worker's process"),
  provider: Provider.optional().describe('The provider that the worker uses while the settings name none'),
  lacks: z
    .union([Name, z.array(Name).max(64)])
    .optional()
    .describe('What the worker lacks, each as provider:name'),
  checked: z
    .array(ProviderFindings.extend({ id: Name }))
    .max(MAX_PROVIDER_CHECKS)
    .optional()
    .describe('What the worker found in the checks that it was asked to run'),
});
export type WorkerOffer = z.output<typeof WorkerOffer>;

/** The answer to the query `validate`. */
export const Validation = z.object({
  valid: z.boolean(),
  provider: Provider.nullable(),
  missing: z.array(z.string()).describe("Settings, and the names of a worker's keys and variables"),
  workers: z.int().describe('How many workers of the pool have reported lately'),
  ...ProviderFindings.shape,
});
export type Validation = z.infer<typeof Validation>;

/**
 * Reports what is missing for a pool to use a model. Any worker may get a turn, so what one worker lacks is missing.
 */
export function validateSettings(choice: ModelChoice, offers: readonly WorkerOffer[]): Validation {
  const missing = offers.length > 0 ? missingOnAnyWorker(choice, offers) : missingWithoutWorkers(choice);
  const provider = choice.provider ?? offers[0]?.provider ?? null;
  return { valid: missing.length === 0, provider, missing, workers: offers.length };
}

function missingOnAnyWorker(choice: ModelChoice, offers: readonly WorkerOffer[]): string[] {
  const names = offers.flatMap((offer) => missingOnWorker(choice, offer));
  return [...new Set(names)];
}

function missingOnWorker(choice: ModelChoice, offer: WorkerOffer): string[] {
  const provider = choice.provider ?? offer.provider;
  if (!provider) return ['provider'];

  const prefix = `${provider}:`;
  const lackedNames = [offer.lacks ?? []]
    .flat()
    .filter((entry) => entry.startsWith(prefix))
    .map((entry) => entry.slice(prefix.length));

  // A worker needs no model or region of its own if the settings give one.
  const isInSettings = (name: string): boolean => (name === 'model' || name === 'region') && Boolean(choice[name]);
  return lackedNames.filter((name) => !isInSettings(name));
}

/** While no worker of the pool has sent an offer, only the settings themselves can be checked. */
function missingWithoutWorkers({ provider, model, region }: ModelChoice): string[] {
  const missing: string[] = [];
  if (!provider) missing.push('provider');
  if (isRemote(provider) && !model) missing.push('model');
  if (provider === 'bedrock' && !region) missing.push('region');
  missing.push('a running worker');
  return missing;
}

/**
 * Whether the workers have enough to call the provider and check that it answers.
 * A missing model doesn't prevent the check, since the provider's list of models helps to choose a model.
 */
export function needsProviderCheck(choice: ModelChoice, offers: readonly WorkerOffer[]): boolean {
  const { missing } = validateSettings(choice, offers);
  const lacksAtMostTheModel = missing.every((name) => name === 'model');
  return lacksAtMostTheModel && offers.some((offer) => isRemote(choice.provider ?? offer.provider));
}

/** What a worker found in one provider check, or undefined if the worker has not reported that check yet. */
export function providerFindingsOf({ checked }: WorkerOffer, checkId: string): ProviderFindings | undefined {
  return checked?.find(({ id }) => id === checkId);
}

/** Adds the workers' findings to a validation. The provider is usable only if every worker has reached it. */
export function withProviderFindings(
  validation: Validation,
  offers: readonly WorkerOffer[],
  checkId: string,
): Validation {
  const findingsByWorker = offers.map(
    (offer): ProviderFindings =>
      providerFindingsOf(offer, checkId) ?? {
        problem: `The worker ${offer.worker} did not check the provider in time.`,
      },
  );
  const problem = findingsByWorker.find((findings) => findings.problem)?.problem;
  const warning = findingsByWorker.find((findings) => findings.warning)?.warning;
  const models = findingsByWorker.find((findings) => findings.models)?.models;
  return { ...validation, valid: validation.valid && !problem, problem, warning, models };
}

/** Whether a provider is reached over the network. `echo` and `custom` run inside the worker. */
function isRemote(provider: Provider | undefined): boolean {
  return provider !== undefined && provider !== 'echo' && provider !== 'custom';
}
