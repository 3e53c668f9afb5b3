import { z } from 'zod';
import {
  ById,
  canonical,
  CloudEvent,
  DEFAULT_POOL,
  defineKind,
  emit,
  entityEvents,
  Id,
  idOf,
  One,
  unchanged,
} from '../../core/index.js';
import type { ChangeOf, Decision } from '../../core/index.js';
import { Offer, ProviderCheck, Validation } from './validation.js';
import { Budgets, EmbeddingChoice, ModelChoice, Provider, ReasoningEffort, Switches, Tuning } from './values.js';

const DEFAULTS = {
  contextTokens: 32_000,
  conversationTokens: 10_000_000,
  ownerTokensPerDay: 0,
  rateLimit: 0,
  rateLimitWarningThreshold: 80,
  maxHops: 8,
  autoRead: true,
  autoWrite: false,
  autoExecute: false,
};

const Change = z.strictObject({
  ...ModelChoice.shape,
  ...Tuning.shape,
  ...Budgets.shape,
  ...EmbeddingChoice.shape,
  ...Switches.shape,
});
const Reset = z.strictObject({
  only: z.array(z.enum(Change.keyof().options)).optional().describe('The settings to reset; all of them unless given'),
});

const Values = z
  .object({
    provider: Provider,
    model: z.string(),
    region: z.string(),
    temperature: z.number(),
    maxOutputTokens: z.int(),
    reasoningEffort: ReasoningEffort,
    contextTokens: z.int(),
    conversationTokens: z.int(),
    ownerTokensPerDay: z.int(),
    embeddingProvider: Provider,
    embeddingModel: z.string(),
    rateLimit: z.int(),
    rateLimitWarningThreshold: z.int(),
    maxHops: z.int(),
    autoRead: z.boolean(),
    autoWrite: z.boolean(),
    autoExecute: z.boolean(),
    takesImages: z.boolean(),
  })
  .partial();
type Values = z.infer<typeof Values>;

/** It has every setting that is not at its default, and not only those that changed. */
const events = { changed: Values };
type SettingsChange = ChangeOf<typeof events>;

const DEFAULTED = Object.fromEntries(Object.keys(DEFAULTS).map((name) => [name, true])) as Record<
  keyof typeof DEFAULTS,
  true
>;

export const SettingsSummary = z.object({
  id: Id,
  ...Values.required(DEFAULTED).shape,
  revision: z.int().describe('0 while nothing was ever changed'),
});
export type SettingsSummary = z.infer<typeof SettingsSummary>;

export interface SettingsRecord {
  id: string;
  values: Values;
  revision: number;
}

function become(before: Values, values: Values): Decision<SettingsChange> {
  return canonical(before) === canonical(values) ? unchanged : emit({ name: 'changed', data: values });
}

export function changed<Given extends Values>(values: Values, input: Given): Values & Given {
  // One provider's model means nothing to another.
  const moved = values.provider && input.provider && input.provider !== values.provider;
  return { ...values, ...(moved && { model: undefined, takesImages: undefined }), ...input };
}

function change({ values }: SettingsRecord, input: z.output<typeof Change>): Decision<SettingsChange> {
  return become(values, changed(values, input));
}

function reset({ values }: SettingsRecord, { only }: z.output<typeof Reset>): Decision<SettingsChange> {
  const kept = Object.entries(values).filter(([name]) => only && !(only as string[]).includes(name));
  return become(values, Object.fromEntries(kept));
}

const fromLog = { role: 'viewer', service: 'lifecycle' } as const;

export const settings = defineKind({
  name: 'settings',
  plural: 'settings',
  help: `The model and the budgets of a pool of workers; the id is the pool's, ${DEFAULT_POOL} unless you have others`,
  events,
  foldVersion: 1,
  blank: (id: string): SettingsRecord => ({ id, values: {}, revision: 0 }),
  fold: (_: SettingsRecord | undefined, { data }: SettingsChange, { source, revision }: CloudEvent) => ({
    id: idOf({ source }),
    values: data,
    revision,
  }),
  summary: SettingsSummary,
  summarize: ({ id, values, revision }: SettingsRecord): SettingsSummary => ({ id, ...DEFAULTS, ...values, revision }),
  columns: [
    'id',
    'provider',
    'model',
    'region',
    'contextTokens',
    'conversationTokens',
    'ownerTokensPerDay',
    'maxOutputTokens',
    'reasoningEffort',
  ],
  decisive: ['changed'],
  narrate: ({ data }: SettingsChange) => `became ${Object.keys(data).length > 0 ? canonical(data) : 'the defaults'}`,
  commands: {
    change: {
      help: 'Change some settings. Keys are none of them: see `wakeline secret`',
      role: 'admin',
      input: Change,
      decide: change,
    },
    reset: { help: 'Go back to the defaults', role: 'admin', input: Reset, decide: reset },
  },
  queries: {
    get: { ...fromLog, help: 'Show them', path: '/{id}', input: One, output: SettingsSummary },
    validate: {
      ...fromLog,
      help: 'Say what the workers lack for them, and whether the provider answers',
      path: '/{id}/validate',
      input: ById.extend(ModelChoice.shape),
      output: Validation,
    },
    offer: {
      ...fromLog,
      help: 'For a worker: say what it lacks, and get the settings and the checks that are wanted',
      role: 'worker',
      method: 'POST',
      path: '/{id}/offer',
      input: Offer,
      output: SettingsSummary.extend({ checks: z.array(ProviderCheck).optional() }),
    },
    events: entityEvents,
  },
});
