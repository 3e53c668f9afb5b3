import { z } from 'zod';
import { ById, canonical, DEFAULT_POOL, defineKind, entityEvents, One } from '../../core/index.js';
import { change, ChangeSettingsInput, reset, ResetSettingsInput } from './decisions.js';
import { events, fold, SettingsSummary, summarize, type SettingsChange, type SettingsRecord } from './state.js';
import { Offer, ProviderCheck, Validation } from './validation.js';
import { ModelChoice } from './values.js';

export type { SettingsSummary };

function narrate({ data }: SettingsChange): string {
  return Object.keys(data).length > 0 ? `became ${canonical(data)}` : 'became the defaults';
}

const lifecycleQuery = { role: 'viewer', service: 'lifecycle' } as const;

/**
 * The kind `settings`: the model and the budgets of one pool of workers. The entity's id is the pool's id.
 * Every pool has settings without being created: until its first event, it has the defaults.
 */
export const settings = defineKind({
  name: 'settings',
  plural: 'settings',
  help: `The model and the budgets of a pool of workers; the id is the pool's, ${DEFAULT_POOL} unless you have others`,
  events,
  foldVersion: 1,
  blank: (id: string): SettingsRecord => ({ id, values: {}, revision: 0 }),
  fold,
  summary: SettingsSummary,
  summarize,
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
  narrate,
  commands: {
    change: {
      help: 'Change some settings. For keys, use `wakeline secret`',
      role: 'admin',
      input: ChangeSettingsInput,
      decide: change,
    },
    reset: { help: 'Go back to the defaults', role: 'admin', input: ResetSettingsInput, decide: reset },
  },
  queries: {
    get: { ...lifecycleQuery, help: "Show a pool's settings", path: '/{id}', input: One, output: SettingsSummary },
    validate: {
      ...lifecycleQuery,
      help: 'Show what the workers lack for these settings, and whether the provider answers',
      path: '/{id}/validate',
      input: ById.extend(ModelChoice.shape),
      output: Validation,
    },
    offer: {
      ...lifecycleQuery,
      help: 'For a worker: report what it lacks, and get the settings and the provider checks to run',
      role: 'worker',
      method: 'POST',
      path: '/{id}/offer',
      input: Offer,
      output: SettingsSummary.extend({ checks: z.array(ProviderCheck).optional() }),
    },
    events: entityEvents,
  },
});
