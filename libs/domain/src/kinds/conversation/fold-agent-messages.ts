import { causeOf, type CloudEvent } from '../../core/index.js';
import type { ConversationChange } from './events.js';
import { endingOf, turnsOf } from './messages.js';
import { sanitise } from './sanitise.js';
import { permissionsIn, type ConversationRecord, type OutgoingMessage } from './state.js';

const KEPT_RECEIPTS = 16;

type Effect = Partial<Pick<ConversationRecord, 'outbox' | 'inbox' | 'receipts' | 'senders'>>;

/** What an event does to the messages between agents. The rest of `conversation` is already as the event leaves it. */
export function agentMessagesAfter(
  conversation: ConversationRecord,
  change: ConversationChange,
  event: CloudEvent,
): Effect {
  const { name, data } = change;
  const { outbox, inbox, receipts, senders, queue, retriable } = conversation;
  const stamp = { cause: causeOf(event), at: event.time };
  if (name === 'told') {
    const { to, text, capability, hops, permissions } = data;
    const key = String(event.revision);
    return { outbox: [...outbox, { key, to, text, capability, hops, permissions, answers: false, ...stamp }] };
  }
  if ((name === 'delivered' || name === 'refused') && outbox.some(({ key }) => key === data.letter))
    return {
      outbox: outbox.filter(({ key }) => key !== data.letter),
      receipts: [...receipts, data].slice(-KEPT_RECEIPTS),
    };
  if (name === 'sent' && data.from) {
    const kept = Object.entries(inbox).filter(([key]) => !data.settled?.includes(key));
    return {
      inbox: { ...Object.fromEntries(kept), [`${data.from.conversation}.${data.from.letter}`]: data.index },
      senders: [...senders, { ...data.from, turn: data.index }],
    };
  }
  if (senders.length === 0) return {};
  const answers = turnsOf(change, event).flatMap(({ turn, outcome, error }): OutgoingMessage[] => {
    const sender = senders.find((known) => known.turn === turn);
    if (!sender || sender.answers) return [];
    const text =
      endingOf(change)?.answer ?? sanitise(`[No answer: the turn ended as ${outcome}] ${error?.message ?? ''}`.trim());
    const key = `${event.revision}-${turn}`;
    const permissions = permissionsIn(conversation, turn);
    return [{ key, to: sender.conversation, text, hops: sender.hops + 1, permissions, answers: true, ...stamp }];
  });
  // A turn that is retried must not have more permissions than it had.
  const lives = (turn: number): boolean => retriable.includes(turn) || queue.some((open) => open.turn === turn);
  return { outbox: [...outbox, ...answers], senders: senders.filter(({ turn }) => lives(turn)) };
}
