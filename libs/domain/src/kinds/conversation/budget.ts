// The budgets that limit a conversation's model tokens: one for the conversation's whole life, one for its owner's day,
// and one for its owner's hour. The limits are settings of the conversation's pool, and 0 means no limit.
import { defineFact, refuse, type DomainReader, type FactRequest, type Refusal } from '../../core/index.js';
import { INTERNAL_SUBJECT_PREFIX } from '../../protocol/subjects.js';
import type { Cap } from '../account/cap.js';
import { readSettings } from '../settings/facts.js';
import type { SettingsSummary } from '../settings/kind.js';
import { dayOf, hourOf, type ConversationRecord } from './state.js';

/** The NATS subject on which lifecycle queries persistence for the model tokens that an owner has used. */
export const OWNER_SPENDING_SUBJECT = `${INTERNAL_SUBJECT_PREFIX}spent`;

/** The facts of a command that checks budgets: the pool's limits, and what all the owner's conversations have spent. */
export interface BudgetFacts {
  budget: { settings: SettingsSummary; spentToday: number; spentThisHour: number };
}

export const budgetFact = defineFact(({ state, nowMs }: FactRequest<ConversationRecord, unknown>, reader) =>
  readBudget(state, reader, nowMs),
);

/** Reads the budgets' limits. It queries the view for the owner's spending only if the settings limit that spending. */
async function readBudget(
  { owner, pool }: ConversationRecord,
  reader: DomainReader,
  nowMs: number,
): Promise<BudgetFacts['budget']> {
  const settings = await readSettings(reader, pool);
  const hasOwnerLimit = settings.ownerTokensPerDay > 0 || settings.rateLimit > 0;
  if (!hasOwnerLimit) return { settings, spentToday: 0, spentThisHour: 0 };

  const query = { owner, day: dayOf(nowMs), hour: hourOf(nowMs) };
  const spent = await reader.queryView<{ tokens: number; thisHour?: number }>(
    'persistence',
    OWNER_SPENDING_SUBJECT,
    query,
  );
  return { settings, spentToday: spent.tokens, spentThisHour: spent.thisHour ?? 0 };
}

/**
 * The owner's two limits as caps of the ledger, so that turns which run at once can't all spend the same tokens. The
 * conversation's own limit needs no cap, since a conversation makes one call at a time.
 */
export async function readOwnerCaps(
  conversation: ConversationRecord,
  reader: DomainReader,
  nowMs: number,
): Promise<Cap[]> {
  const { settings, spentToday, spentThisHour } = await readBudget(conversation, reader, nowMs);
  const capOf = (setting: 'ownerTokensPerDay' | 'rateLimit', period: string, spentTokens: number): Cap => ({
    account: `${setting}-${reader.sha256(conversation.owner)}`,
    name: `the ${setting} of ${conversation.owner}`,
    period,
    limit: { tokens: settings[setting] },
    opening: { nanoUsd: 0, tokens: spentTokens },
    isHard: false,
  });
  const caps = [capOf('ownerTokensPerDay', dayOf(nowMs), spentToday), capOf('rateLimit', hourOf(nowMs), spentThisHour)];
  return caps.filter(({ limit }) => limit.tokens !== 0);
}

interface TokenBudget {
  maxTokens: number;
  tokensLeft: number;
  /** The refusal to give once no tokens are left. */
  refusal: Refusal;
}

/** The budget that has the fewest tokens left, and so limits the next turn. Returns nothing if there are no limits. */
export function tightestBudgetOf(conversation: ConversationRecord, { budget }: BudgetFacts): TokenBudget | undefined {
  const { id, owner, tokens } = conversation;
  const { conversationTokens, ownerTokensPerDay, rateLimit } = budget.settings;
  const budgets: TokenBudget[] = [
    {
      maxTokens: conversationTokens,
      tokensLeft: conversationTokens - tokens,
      refusal: refuse(
        'budget_spent',
        `The conversation ${id} has used its ${conversationTokens} tokens; begin another, or raise conversationTokens`,
      ),
    },
    {
      maxTokens: ownerTokensPerDay,
      tokensLeft: ownerTokensPerDay - budget.spentToday,
      refusal: refuse(
        'budget_spent',
        `${owner} has used today's ${ownerTokensPerDay} tokens; wait for midnight UTC, or raise ownerTokensPerDay`,
      ),
    },
    {
      maxTokens: rateLimit,
      tokensLeft: rateLimit - budget.spentThisHour,
      refusal: refuse(
        'hour_spent',
        `${owner} has used this hour's ${rateLimit} tokens; wait for the next, or raise rateLimit`,
        'rate_limited',
      ),
    },
  ];

  const limitedBudgets = budgets.filter(({ maxTokens }) => maxTokens > 0);
  const [tightest] = limitedBudgets.sort((a, b) => a.tokensLeft - b.tokensLeft);
  return tightest;
}

export function refuseIfBudgetSpent(conversation: ConversationRecord, facts: BudgetFacts): Refusal | null {
  const budget = tightestBudgetOf(conversation, facts);
  return budget && budget.tokensLeft <= 0 ? budget.refusal : null;
}

/** The warning for an owner that is near its hourly limit, if the owner is. */
export function rateLimitWarningOf({ owner }: ConversationRecord, { budget }: BudgetFacts): string | undefined {
  const { rateLimit, rateLimitWarningThreshold: thresholdPercent } = budget.settings;
  const isBelowThreshold = 100 * budget.spentThisHour < thresholdPercent * rateLimit;
  if (rateLimit === 0 || isBelowThreshold) return undefined;
  return `${owner} has used ${budget.spentThisHour} of this hour's ${rateLimit} tokens`;
}
