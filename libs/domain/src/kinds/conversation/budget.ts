import { fact, refuse, type Asker, type Refusal } from '../../core/index.js';
import { INTERNAL } from '../../protocol/subjects.js';
import { readSettings } from '../settings/facts.js';
import type { SettingsSummary } from '../settings/kind.js';
import { dayOf, hourOf, type ConversationRecord } from './state.js';

/** Where lifecycle asks persistence how many tokens an owner has used. */
export const SPENT = `${INTERNAL}spent`;

/** The pool's limits, and what all of the owner's conversations have spent. */
export interface Budgeted {
  budget: { settings: SettingsSummary; spentToday: number; spentThisHour: number };
}

/** It asks the view only where the settings limit what an owner spends. */
export const budget = fact(
  async ({ state, nowMs }: Asker<ConversationRecord, unknown>, reader): Promise<Budgeted['budget']> => {
    const settings = await readSettings(reader, state.pool);
    if (settings.ownerTokensPerDay + settings.rateLimit === 0) return { settings, spentToday: 0, spentThisHour: 0 };
    const period = { owner: state.owner, day: dayOf(nowMs), hour: hourOf(nowMs) };
    const spent = await reader.askView<{ tokens: number; thisHour?: number }>('persistence', SPENT, period);
    return { settings, spentToday: spent.tokens, spentThisHour: spent.thisHour ?? 0 };
  },
);

/** The tokens that the next turn may use, and which budget says so. */
export function tokensLeft(
  { id, owner, tokens }: ConversationRecord,
  { budget }: Budgeted,
): { left: number; refusal: Refusal } | undefined {
  const { conversationTokens, ownerTokensPerDay, rateLimit } = budget.settings;
  const limits = [
    {
      most: conversationTokens,
      left: conversationTokens - tokens,
      refusal: refuse(
        'budget_spent',
        `The conversation ${id} has used its ${conversationTokens} tokens; begin another, or raise conversationTokens`,
      ),
    },
    {
      most: ownerTokensPerDay,
      left: ownerTokensPerDay - budget.spentToday,
      refusal: refuse(
        'budget_spent',
        `${owner} has used today's ${ownerTokensPerDay} tokens; wait for midnight UTC, or raise ownerTokensPerDay`,
      ),
    },
    {
      most: rateLimit,
      left: rateLimit - budget.spentThisHour,
      refusal: refuse(
        'hour_spent',
        `${owner} has used this hour's ${rateLimit} tokens; wait for the next, or raise rateLimit`,
        'rate_limited',
      ),
    },
  ];
  return limits.filter(({ most }) => most > 0).sort((a, b) => a.left - b.left)[0];
}

export function rateWarning({ owner }: ConversationRecord, { budget }: Budgeted): string | undefined {
  const { rateLimit, rateLimitWarningThreshold } = budget.settings;
  const spent = budget.spentThisHour;
  if (rateLimit === 0 || 100 * spent < rateLimitWarningThreshold * rateLimit) return undefined;
  return `${owner} has used ${spent} of this hour's ${rateLimit} tokens`;
}
