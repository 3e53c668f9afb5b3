import { EMBEDDING_PROVIDERS, PROVIDERS, REASONING_EFFORTS, type SettingsSummary } from 'wakeline/browser';

export type SettingName = Exclude<keyof SettingsSummary, 'id' | 'revision'>;

export const GROUPS = {
  model: 'Model',
  replies: 'Replies',
  budgets: 'Budgets, where 0 tokens is no limit',
  memory: 'Recalling memories by meaning',
  tools: 'Without approval, tools may',
};
export type Group = keyof typeof GROUPS;

export interface SettingField {
  group: Group;
  label: string;
  type: 'text' | 'number' | 'boolean' | 'checkbox' | readonly string[];
  /** What applies while the field is empty. */
  unset?: string;
}

const BY_PROVIDER = "The provider's default";

/** The compiler asks for a field whenever a setting is added. */
export const FIELDS: Record<SettingName, SettingField> = {
  provider: { group: 'model', label: 'Provider', type: PROVIDERS, unset: "The worker's own" },
  model: { group: 'model', label: 'Model', type: 'text' },
  region: { group: 'model', label: 'Region, for Bedrock', type: 'text' },
  reasoningEffort: { group: 'replies', label: 'Reasoning effort', type: REASONING_EFFORTS, unset: BY_PROVIDER },
  temperature: { group: 'replies', label: 'Temperature, 0 to 2', type: 'number', unset: BY_PROVIDER },
  takesImages: { group: 'replies', label: 'Takes images', type: 'boolean', unset: BY_PROVIDER },
  contextTokens: { group: 'replies', label: 'Tokens in a prompt', type: 'number' },
  maxOutputTokens: { group: 'replies', label: 'Tokens in a reply', type: 'number', unset: BY_PROVIDER },
  conversationTokens: { group: 'budgets', label: 'Tokens for a conversation', type: 'number' },
  ownerTokensPerDay: { group: 'budgets', label: 'Tokens a day, for an owner', type: 'number' },
  rateLimit: { group: 'budgets', label: 'Tokens an hour, for an owner', type: 'number' },
  rateLimitWarningThreshold: { group: 'budgets', label: "Warn at % of the hour's tokens", type: 'number' },
  maxHops: { group: 'budgets', label: 'Messages in a chain of agents', type: 'number' },
  embeddingProvider: {
    group: 'memory',
    label: 'Embeddings from',
    type: EMBEDDING_PROVIDERS,
    unset: 'The same provider',
  },
  embeddingModel: { group: 'memory', label: 'Embedding model', type: 'text', unset: 'None' },
  autoRead: { group: 'tools', label: 'Read files', type: 'checkbox' },
  autoWrite: { group: 'tools', label: 'Write files', type: 'checkbox' },
  autoExecute: { group: 'tools', label: 'Run programs', type: 'checkbox' },
};

/** Fields as they were typed. An empty one stands for the setting's default. */
export type Texts = Partial<Record<SettingName, string>>;

/** Text that is no number stays text, so that Wakeline refuses it and names the setting. */
export function valueOf(name: SettingName, text: string): string | number | boolean {
  const { type } = FIELDS[name];
  if (type === 'boolean' || type === 'checkbox') return text === 'true';
  if (type !== 'number') return text;
  const digits = /^\d{1,3}(,\d{3})+$/.test(text) && !text.startsWith('0') ? text.replaceAll(',', '') : text;
  return Number.isFinite(Number(digits)) ? Number(digits) : text;
}
