import type { z } from 'zod';
import type { AgentRecord } from '../agent/state.js';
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
  /** `spentToday` is by all of the owner's conversations. It is read only where the settings limit it. */
  budget?: { settings: SettingsSummary; spentToday: number };
  workersHeld?: boolean;
  agent?: AgentRecord | undefined;
  draft?: Draft;
}

/** The tokens that the next turn may use, and which budget says so. */
export function tokensLeft(
  { id, owner, tokens }: ConversationRecord,
  { budget }: ConversationFacts,
): { left: number; spent: string } | undefined {
  const { conversationTokens = 0, ownerTokensPerDay = 0 } = budget?.settings ?? {};
  const limits = [
    {
      most: conversationTokens,
      left: conversationTokens - tokens,
      spent: `The conversation ${id} has used its ${conversationTokens} tokens; begin another, or raise conversationTokens`,
    },
    {
      most: ownerTokensPerDay,
      left: ownerTokensPerDay - (budget?.spentToday ?? 0),
      spent: `${owner} has used today's ${ownerTokensPerDay} tokens; wait for midnight UTC, or raise ownerTokensPerDay`,
    },
  ];
  return limits.filter(({ most }) => most > 0).sort((a, b) => a.left - b.left)[0];
}
