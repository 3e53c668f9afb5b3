// Describes the form field of each setting of a pool of workers.

import { EMBEDDING_PROVIDERS, PROVIDERS, REASONING_EFFORTS, type SettingsSummary } from 'wakeline/browser';

export type SettingName = Exclude<keyof SettingsSummary, 'id' | 'revision'>;

/** Settings as the texts of their fields. An empty text stands for the setting's default. */
export type SettingTexts = Partial<Record<SettingName, string>>;

export const SETTING_GROUP_TITLES = {
  model: 'Model',
  replies: 'Replies',
  budgets: 'Budgets, where 0 tokens is no limit',
  memory: 'Recalling memories by meaning',
  tools: 'Without approval, tools may',
};
export type SettingGroup = keyof typeof SETTING_GROUP_TITLES;

interface SettingField {
  group: SettingGroup;
  label: string;
  /** A list is the options of a menu. `boolean` is a menu of Yes and No, which unlike a checkbox can be left unset. */
  type: 'text' | 'number' | 'boolean' | 'checkbox' | readonly string[];
  /** Says what applies while the field is empty. */
  placeholder?: string;
}

const PROVIDER_DEFAULT = "The provider's default";
/** A number such as 100,000. It can't start with 0, since 0,500 has a decimal comma. */
const NUMBER_WITH_THOUSANDS_COMMAS = /^[1-9]\d{0,2}(,\d{3})+$/;

/** This record must be complete, so the compiler demands a field whenever a setting is added. */
export const SETTING_FIELDS: Record<SettingName, SettingField> = {
  provider: { group: 'model', label: 'Provider', type: PROVIDERS, placeholder: "The worker's own" },
  model: { group: 'model', label: 'Model', type: 'text' },
  region: { group: 'model', label: 'Region, for Bedrock', type: 'text' },
  reasoningEffort: {
    group: 'replies',
    label: 'Reasoning effort',
    type: REASONING_EFFORTS,
    placeholder: PROVIDER_DEFAULT,
  },
  temperature: { group: 'replies', label: 'Temperature, 0 to 2', type: 'number', placeholder: PROVIDER_DEFAULT },
  takesImages: { group: 'replies', label: 'Takes images', type: 'boolean', placeholder: PROVIDER_DEFAULT },
  contextTokens: { group: 'replies', label: 'Tokens in a prompt', type: 'number' },
  maxOutputTokens: { group: 'replies', label: 'Tokens in a reply', type: 'number', placeholder: PROVIDER_DEFAULT },
  conversationTokens: { group: 'budgets', label: 'Tokens for a conversation', type: 'number' },
  ownerTokensPerDay: { group: 'budgets', label: 'Tokens a day, for an owner', type: 'number' },
  rateLimit: { group: 'budgets', label: 'Tokens an hour, for an owner', type: 'number' },
  rateLimitWarningThreshold: { group: 'budgets', label: "Warn at % of the hour's tokens", type: 'number' },
  maxHops: { group: 'budgets', label: 'Messages in a chain of agents', type: 'number' },
  embeddingProvider: {
    group: 'memory',
    label: 'Embeddings from',
    type: EMBEDDING_PROVIDERS,
    placeholder: 'The same provider',
  },
  embeddingModel: { group: 'memory', label: 'Embedding model', type: 'text', placeholder: 'None' },
  autoRead: { group: 'tools', label: 'Read files', type: 'checkbox' },
  autoWrite: { group: 'tools', label: 'Write files', type: 'checkbox' },
  autoExecute: { group: 'tools', label: 'Run programs', type: 'checkbox' },
};

export const SETTING_NAMES = Object.keys(SETTING_FIELDS) as SettingName[];

/**
 * The value to send for a field's text.
 * A number field's text that is not a number stays text, so that the server refuses it and names the setting.
 */
export function parseSetting(name: SettingName, text: string): string | number | boolean {
  const { type } = SETTING_FIELDS[name];
  if (type === 'boolean' || type === 'checkbox') return text === 'true';
  if (type !== 'number') return text;

  const number = Number(NUMBER_WITH_THOUSANDS_COMMAS.test(text) ? text.replaceAll(',', '') : text);
  return Number.isFinite(number) ? number : text;
}
