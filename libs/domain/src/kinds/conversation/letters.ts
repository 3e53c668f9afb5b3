import type { z } from 'zod';
import {
  causeOf,
  CloudEvent,
  cutText,
  emit,
  quote,
  refuse,
  servesAllOwners,
  unchanged,
  WakelineError,
} from '../../core/index.js';
import type { Context, Decision, Refusal } from '../../core/index.js';
import type { Budgeted } from './budget.js';
import { send } from './decisions.js';
import type { ConversationChange } from './events.js';
import type { Tell } from './inputs.js';
import { turnLease } from './lease.js';
import { endingOf, turnsOf } from './messages.js';
import { sanitise } from './sanitise.js';
import { permissionsIn, type ConversationRecord, type Letter, type Receipt } from './state.js';
import { abilitiesOf } from './tools.js';

const MAX_OUTBOX = 16;
const KEPT_RECEIPTS = 16;

type Outcome = Decision<ConversationChange>;

/** It records the attempt. Whether it is allowed is decided on the receiver, in `receive`. */
export function tell(conversation: ConversationRecord, input: z.output<typeof Tell>, { role }: Context): Outcome {
  const { id, queue, calls, senders, outbox, lease, messageCount: index } = conversation;
  const { to, capability } = input;
  const [call] = input.lease === undefined ? [] : calls;
  if (input.lease !== undefined || role === 'worker') {
    const lost = turnLease.ifLost(conversation, input.lease ?? '');
    if (lost) return lost;
    if (call?.permission !== 'message' || call.state !== 'allowed')
      return refuse('UNAUTHORIZED', `${id} has no call that may send a message`, 'forbidden');
    if (call.letter) return unchanged;
  }
  if (outbox.length >= MAX_OUTBOX)
    return refuse('outbox_full', `${MAX_OUTBOX} messages of ${id} are on their way; try again shortly`, 'rate_limited');
  const text = sanitise(input.text);
  if (!/\S/.test(text)) return refuse('empty', 'text must have something that can be read', 'validation');
  const turn = call && queue[0]?.turn;
  const hops = (senders.find((known) => known.turn === turn)?.hops ?? 0) + 1;
  const permissions = permissionsIn(conversation, turn);
  const data = { index, to, text, capability, hops, permissions, turn, call: call?.call };
  return emit({ name: 'told', data }, call && lease);
}

/** The reasons for which `tell` refuses a message before it is stored. */
export const EARLY_REFUSALS = ['lease_lost', 'UNAUTHORIZED', 'outbox_full', 'empty'];

/** Runs after `tell` has refused. A caller with no right to write this history leaves nothing in it. */
export function recordRefusal(
  conversation: ConversationRecord,
  { input: { to, lease }, error }: { input: z.output<typeof Tell>; error: WakelineError },
  now: Context,
): Outcome {
  const isStranger = !servesAllOwners(now.role) && now.caller !== conversation.owner;
  const isFenced = lease !== undefined && lease !== conversation.lease?.id;
  if (isStranger || isFenced) return unchanged;
  const { revision, messageCount: index } = conversation;
  const refusal = { to, code: error.code, reason: error.reason ?? error.code, message: error.message };
  return emit({ name: 'refused', data: { letter: String(revision + 1), index, ...refusal } });
}

export interface Delivery {
  from: string;
  agent: string;
  letter: Letter & { text: string };
}

/** The receiver's decision. A letter stays in the inbox until its sender no longer owes it, so it is taken once. */
export function receive(
  conversation: ConversationRecord,
  { from, agent, letter }: Delivery,
  now: Context<Budgeted & { senders: ConversationRecord[] }>,
): Outcome {
  const { senders, budget } = now.facts;
  const owed = senders.flatMap(({ id, outbox }) => outbox.map(({ key }) => `${id}.${key}`));
  const [key, inbox] = [`${from}.${letter.key}`, Object.keys(conversation.inbox)];
  const sender = senders.find(({ id }) => id === from);
  if (!sender || inbox.includes(key) || !owed.includes(key)) return unchanged;
  const { text, hops, permissions, answers } = letter;
  const sent =
    ifBarred(sender, conversation, letter, budget.settings.maxHops) ??
    send(conversation, { text, whenBusy: 'queue' }, now);
  if (sent.outcome !== 'emit') return sent;
  const [{ data }] = sent.changes;
  const more = {
    from: { conversation: from, agent, letter: letter.key, hops, permissions, answers },
    settled: inbox.filter((known) => !owed.includes(known)),
  };
  return emit({ name: 'sent', data: { ...data, ...more } }, letter.cause);
}

function ifBarred(
  sender: ConversationRecord,
  receiver: ConversationRecord,
  letter: Letter,
  maxHops: number,
): Refusal | null {
  const { id } = receiver;
  if (receiver.owner !== sender.owner)
    return refuse('UNAUTHORIZED', `The conversation ${id} has another owner`, 'forbidden');
  if (id === sender.id) return refuse('to_itself', "An agent can't send a message to itself");
  const abilities = abilitiesOf(receiver);
  if (letter.capability !== undefined && !abilities.includes(letter.capability)) {
    const detail = `${id} lacks the capability ${quote(letter.capability)}; it has ${abilities.join(', ')}`;
    return refuse('CAPABILITY_NOT_FOUND', cutText(detail, 0, 4000));
  }
  // An answer gets none itself, so it keeps no loop going, and the work that it reports is done.
  if (letter.answers || letter.hops <= maxHops) return null;
  return refuse(
    'hop_limit',
    `This would be message ${letter.hops} in a chain between agents, and maxHops is ${maxHops}`,
  );
}

/** The sender's decision, once the receiver has taken or refused the letter. */
export function settle({ outbox, messageCount: index }: ConversationRecord, receipt: Receipt): Outcome {
  const owed = outbox.find(({ key }) => key === receipt.letter);
  if (!owed) return unchanged;
  const { to, cause } = owed;
  return 'turn' in receipt
    ? emit({ name: 'delivered', data: { to, ...receipt } }, cause)
    : emit({ name: 'refused', data: { to, index, ...receipt } }, cause);
}

type Mail = Partial<Pick<ConversationRecord, 'outbox' | 'inbox' | 'receipts' | 'senders'>>;

/** `conversation` is as the event leaves it, but for these fields. */
export function mailAfter(conversation: ConversationRecord, change: ConversationChange, event: CloudEvent): Mail {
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
  const answers = turnsOf(change, event).flatMap(({ turn, outcome, error }): Letter[] => {
    const sender = senders.find((known) => known.turn === turn);
    if (!sender || sender.answers) return [];
    const text =
      endingOf(change)?.answer ?? sanitise(`[No answer: the turn ended as ${outcome}] ${error?.message ?? ''}`.trim());
    const [key, permissions] = [`${event.revision}-${turn}`, permissionsIn(conversation, turn)];
    return [{ key, to: sender.conversation, text, hops: sender.hops + 1, permissions, answers: true, ...stamp }];
  });
  // A turn that is retried must not have more permissions than it had.
  const lives = (turn: number): boolean => retriable.includes(turn) || queue.some((open) => open.turn === turn);
  return { outbox: [...outbox, ...answers], senders: senders.filter(({ turn }) => lives(turn)) };
}
