// The event and the state of a pool's settings. Only the values that an admin has set are stored, and the summary fills
// in the defaults.
import { z } from 'zod';
import { Id, entityIdOf, type ChangeOf, type CloudEvent } from '../../core/index.js';
import { Provider, ReasoningEffort } from './values.js';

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

/**
 * The settings as they are stored. The limits on input are left out, so that old events can always be read. `values.ts`
 * describes each setting.
 */
const StoredSettings = z
  .object({
    provider: Provider,
    model: z.string(),
    region: z.string(),
    temperature: z.number(),
    maxOutputTokens: z.int(),
    reasoningEffort: ReasoningEffort,
    /** A conversation's history is trimmed to about this many model tokens. */
    contextTokens: z.int(),
    /** One conversation may use this many model tokens in all. 0 is no limit. */
    conversationTokens: z.int(),
    ownerTokensPerDay: z.int(),
    embeddingProvider: Provider,
    embeddingModel: z.string(),
    /** One owner may use this many model tokens in a clock hour. 0 is no limit. */
    rateLimit: z.int(),
    /** Each turn warns once its owner has used this percentage of `rateLimit`. */
    rateLimitWarningThreshold: z.int(),
    /** A chain of messages between agents may be this long. */
    maxHops: z.int(),
    /** Each `auto` setting lets the tools that need that permission run without a person's approval. */
    autoRead: z.boolean(),
    autoWrite: z.boolean(),
    autoExecute: z.boolean(),
    /** This says whether the model takes images, where its provider doesn't tell. */
    takesImages: z.boolean(),
  })
  .partial();
export type StoredSettings = z.infer<typeof StoredSettings>;

export const events = {
  /** The settings were changed. The event has every setting that is set, and not only those that changed. */
  changed: StoredSettings,
};
export type SettingsChange = ChangeOf<typeof events>;

export interface SettingsRecord {
  /** The pool's id. */
  id: string;
  values: StoredSettings;
  revision: number;
}

/** A mask for zod's `required`: a setting that has a default is always present in a summary. */
const SETTINGS_WITH_DEFAULTS = Object.fromEntries(Object.keys(DEFAULTS).map((name) => [name, true])) as Record<
  keyof typeof DEFAULTS,
  true
>;

/** A pool's settings, with the defaults filled in. */
export const SettingsSummary = z.object({
  id: Id,
  ...StoredSettings.required(SETTINGS_WITH_DEFAULTS).shape,
  revision: z.int().describe('0 while nothing was ever changed'),
});
export type SettingsSummary = z.infer<typeof SettingsSummary>;

/** Each event has all the values, so the earlier state is not needed. */
export function fold(_before: SettingsRecord | undefined, { data }: SettingsChange, event: CloudEvent): SettingsRecord {
  return { id: entityIdOf(event), values: data, revision: event.revision };
}

export function summarize({ id, values, revision }: SettingsRecord): SettingsSummary {
  return { id, ...DEFAULTS, ...values, revision };
}
