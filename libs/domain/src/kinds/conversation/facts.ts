import type { z } from 'zod';
import type { AgentRecord } from '../agent/state.js';
import { refuse, type Refusal } from '../../core/kind.js';
import type { SettingsSummary } from '../settings/kind.js';
import type { Write } from './inputs.js';
import type { ConversationRecord } from './state.js';

/** The reply so far, as its worker has streamed it. */
export interface Draft {
  text: string;
  call?: z.output<typeof Write>['call'];
}

/** What a conversation's commands may ask lifecycle to read for them. */
export interface ConversationFacts {
  /** What all of the owner's conversations have spent. It is read only where the settings limit it. */
  budget?: { settings: SettingsSummary; spentToday: number; spentThisHour?: number };
  settings?: SettingsSummary;
  /** That of a letter, and those of the letters in the inbox. */
  senders?: ConversationRecord[];
  workersHeld?: boolean;
  agent?: AgentRecord | undefined;
  draft?: Draft;
}

/** The tokens that the next turn may use, and which budget says so. */
export function tokensLeft(
  { id, owner, tokens }: ConversationRecord,
  { budget }: ConversationFacts,
): { left: number; refusal: Refusal } | undefined {
  const { conversationTokens = 0, ownerTokensPerDay = 0, rateLimit = 0 } = budget?.settings ?? {};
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
      left: ownerTokensPerDay - (budget?.spentToday ?? 0),
      refusal: refuse(
        'budget_spent',
        `${owner} has used today's ${ownerTokensPerDay} tokens; wait for midnight UTC, or raise ownerTokensPerDay`,
      ),
    },
    {
      most: rateLimit,
      left: rateLimit - (budget?.spentThisHour ?? 0),
      refusal: refuse(
        'hour_spent',
        `${owner} has used this hour's ${rateLimit} tokens; wait for the next, or raise rateLimit`,
        'rate_limited',
      ),
    },
  ];
  return limits.filter(({ most }) => most > 0).sort((a, b) => a.left - b.left)[0];
}

export function rateWarning({ owner }: ConversationRecord, { budget }: ConversationFacts): string | undefined {
  const { rateLimit = 0, rateLimitWarningThreshold = 100 } = budget?.settings ?? {};
  const spent = budget?.spentThisHour ?? 0;
  if (rateLimit === 0 || 100 * spent < rateLimitWarningThreshold * rateLimit) return undefined;
  return `${owner} has used ${spent} of this hour's ${rateLimit} tokens`;
}
