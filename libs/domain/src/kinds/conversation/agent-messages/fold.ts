import { causeOf, type CloudEvent } from '../../../core/index.js';
import type { ConversationChange, ConversationData } from '../events.js';
import { turnEndingOf, turnsOf } from '../messages.js';
import {
  inboxKeyOf,
  permissionsOfTurn,
  senderOfTurn,
  type ConversationRecord,
  type OutgoingMessage,
} from '../state.js';
import { sanitiseAgentMessage } from './sanitise.js';

const MAX_RECEIPTS = 16;

type AgentMessageUpdate = Partial<Pick<ConversationRecord, 'outbox' | 'inbox' | 'receipts' | 'senders'>>;

/**
 * The part of a conversation's fold that tracks messages to and from other conversations' agents. It runs last, so the
 * other fields of `conversation` are already as the event leaves them.
 */
export function foldAgentMessages(
  conversation: ConversationRecord,
  change: ConversationChange,
  event: CloudEvent,
): AgentMessageUpdate {
  const { name, data } = change;
  const { outbox, inbox, receipts, senders } = conversation;

  if (name === 'told') return { outbox: [...outbox, outgoingMessageOf(data, event)] };

  const isReceipt = name === 'delivered' || name === 'refused';
  if (isReceipt && outbox.some(({ key }) => key === data.letter)) {
    return {
      outbox: outbox.filter(({ key }) => key !== data.letter),
      receipts: [...receipts, data].slice(-MAX_RECEIPTS),
    };
  }

  if (name === 'sent' && data.from) {
    const unsettled = Object.entries(inbox).filter(([key]) => !data.settled?.includes(key));
    const inboxKey = inboxKeyOf(data.from.conversation, data.from.letter);
    return {
      inbox: { ...Object.fromEntries(unsettled), [inboxKey]: data.index },
      senders: [...senders, { ...data.from, turn: data.index }],
    };
  }

  if (senders.length === 0) return {};
  return {
    outbox: [...outbox, ...answersForEndedTurns(conversation, change, event)],
    // A sender is kept while its turn can be retried, because a retry must not get more permissions than the turn had.
    senders: senders.filter(({ turn }) => isOpenOrRetriable(conversation, turn)),
  };
}

function outgoingMessageOf(data: ConversationData<'told'>, event: CloudEvent): OutgoingMessage {
  const { to, text, capability, hops, permissions } = data;
  const key = String(event.revision);
  return { key, to, text, capability, hops, permissions, answers: false, cause: causeOf(event), at: event.time };
}

/**
 * Each turn that another agent's message opened sends an answer back when it ends, unless that message was an answer.
 */
function answersForEndedTurns(
  conversation: ConversationRecord,
  change: ConversationChange,
  event: CloudEvent,
): OutgoingMessage[] {
  return turnsOf(change, event).flatMap(({ turn, outcome, error }) => {
    const sender = senderOfTurn(conversation, turn);
    if (!sender || sender.answers) return [];

    const noAnswerText = `[No answer: the turn ended as ${outcome}] ${error?.message ?? ''}`.trim();
    return {
      key: `${event.revision}-${turn}`,
      to: sender.conversation,
      text: turnEndingOf(change)?.answer ?? sanitiseAgentMessage(noAnswerText),
      hops: sender.hops + 1,
      permissions: permissionsOfTurn(conversation, turn),
      answers: true,
      cause: causeOf(event),
      at: event.time,
    };
  });
}

function isOpenOrRetriable({ queue, retriable }: ConversationRecord, turn: number): boolean {
  return retriable.includes(turn) || queue.some((openTurn) => openTurn.turn === turn);
}
