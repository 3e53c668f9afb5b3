import { leaseOf, type LeaseEnding } from '../../core/index.js';
import type { ConversationChange } from './events.js';
import type { FailureReason } from './failures.js';
import { addEarlierUsage, type ConversationRecord, type OpenTurn, type ReplyingConversation } from './state.js';

/** A turn fails once this many of its leases have expired, because the turn itself may be what kills its workers. */
const MAX_EXPIRED_LEASES = 3;

/** The lease under which a worker answers a conversation's first open turn. */
export const turnLease = leaseOf<ConversationRecord, ConversationChange>({
  grantedBy: 'claimed',
  end: requeueOrFailTurn,
  describeLoss: ({ id }) => `That lease holds no turn of ${id}`,
});

/**
 * When a lease ends with its turn unfinished, the turn waits for another worker, unless too many leases have expired.
 */
function requeueOrFailTurn(conversation: ReplyingConversation, trigger: LeaseEnding): ConversationChange {
  const [openTurn] = conversation.queue;
  if (trigger === 'lease_expired' && openTurn.lost + 1 >= MAX_EXPIRED_LEASES) {
    const message = `${MAX_EXPIRED_LEASES} workers fell silent while they answered this message. You can retry it`;
    return buildTurnFailure(conversation, openTurn, trigger, { reason: 'COMMUNICATION_FAILED', message });
  }
  return { name: 'requeued', data: { turn: openTurn.turn, trigger } };
}

/** The event that fails a turn without a worker's report. */
export function buildTurnFailure(
  conversation: ConversationRecord,
  openTurn: OpenTurn,
  trigger: 'budget' | 'lease_expired',
  error: { reason: FailureReason; message: string },
): ConversationChange {
  const { turn, attempt } = openTurn;
  const report = addEarlierUsage(openTurn, { turn, attempt, inputTokens: 0, outputTokens: 0, durationMs: 0 });
  const data = { ...report, outcome: 'failed', error, index: conversation.messageCount, trigger } as const;
  // The user's message did not cause a spent budget, so the message stays in later prompts.
  return { name: 'ended', data: trigger === 'budget' ? { ...data, keepsMessage: true } : data };
}
