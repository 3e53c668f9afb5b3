import { leaseOf, type LeaseEnding } from '../../core/index.js';
import type { ConversationChange } from './events.js';
import type { FailureReason } from './failures.js';
import { withSpent, type ConversationRecord, type OpenTurn, type ReplyingConversation } from './state.js';

/** A turn that has outlived this many workers may be what kills them. */
const MAX_LOST = 3;

/** The change that ends a turn for which no worker has reported an end. */
export function failedTurn(
  { messageCount: index }: ConversationRecord,
  open: OpenTurn,
  trigger: 'budget' | 'lease_expired',
  error: { reason: FailureReason; message: string },
): ConversationChange {
  const { turn, attempt } = open;
  const report = withSpent(open, { turn, attempt, inputTokens: 0, outputTokens: 0, durationMs: 0 });
  const data = { ...report, outcome: 'failed', error, index, trigger } as const;
  return { name: 'ended', data: trigger === 'budget' ? { ...data, keepsMessage: true } : data };
}

function end(conversation: ReplyingConversation, trigger: LeaseEnding): ConversationChange {
  const [open] = conversation.queue;
  if (trigger === 'lease_expired' && open.lost + 1 >= MAX_LOST) {
    const message = `${MAX_LOST} workers fell silent while they answered this message. You can retry it`;
    return failedTurn(conversation, open, trigger, { reason: 'COMMUNICATION_FAILED', message });
  }
  return { name: 'requeued', data: { turn: open.turn, trigger } };
}

export const turnLease = leaseOf<ConversationRecord, ConversationChange>({
  grantedBy: 'claimed',
  end,
  describeLoss: ({ id }) => `That lease holds no turn of ${id}`,
});
