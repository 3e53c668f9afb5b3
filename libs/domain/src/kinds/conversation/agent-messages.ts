import type { z } from 'zod';
import { cutText, emit, quote, refuse, servesAllOwners, unchanged, WakelineError } from '../../core/index.js';
import type { Context, Decision, Refusal } from '../../core/index.js';
import type { Budgeted } from './budget.js';
import { send } from './decisions.js';
import type { ConversationChange } from './events.js';
import type { Tell } from './inputs.js';
import { turnLease } from './lease.js';
import { sanitise } from './sanitise.js';
import { permissionsIn, type ConversationRecord, type OutgoingMessage, type Receipt } from './state.js';
import { abilitiesOf } from './tools.js';

const MAX_OUTBOX = 16;

type Outcome = Decision<ConversationChange>;

/** Records the attempt to send. Whether the message is allowed is decided on the receiver, in `receive`. */
export function tell(conversation: ConversationRecord, input: z.output<typeof Tell>, { role }: Context): Outcome {
  const { id, queue, calls, senders, outbox, lease, messageCount: index } = conversation;
  const { to, capability } = input;
  const [call] = input.lease === undefined ? [] : calls;
  if (input.lease !== undefined || role === 'worker') {
    if (!turnLease.isHeldBy(conversation, input.lease ?? '')) return turnLease.lost(conversation);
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
  message: OutgoingMessage & { text: string };
}

/** The receiver's decision. A message stays in the inbox until its sender no longer owes it, so it is taken once. */
export function receive(
  conversation: ConversationRecord,
  { from, agent, message }: Delivery,
  now: Context<Budgeted & { senders: ConversationRecord[] }>,
): Outcome {
  const { senders, budget } = now.facts;
  const owed = senders.flatMap(({ id, outbox }) => outbox.map(({ key }) => `${id}.${key}`));
  const key = `${from}.${message.key}`;
  const inbox = Object.keys(conversation.inbox);
  const sender = senders.find(({ id }) => id === from);
  if (!sender || inbox.includes(key) || !owed.includes(key)) return unchanged;
  const { text, hops, permissions, answers } = message;
  const sent =
    ifBarred(sender, conversation, message, budget.settings.maxHops) ??
    send(conversation, { text, whenBusy: 'queue' }, now);
  if (sent.outcome !== 'emit') return sent;
  const [{ data }] = sent.changes;
  const more = {
    from: { conversation: from, agent, letter: message.key, hops, permissions, answers },
    settled: inbox.filter((known) => !owed.includes(known)),
  };
  return emit({ name: 'sent', data: { ...data, ...more } }, message.cause);
}

function ifBarred(
  sender: ConversationRecord,
  receiver: ConversationRecord,
  message: OutgoingMessage,
  maxHops: number,
): Refusal | null {
  const { id } = receiver;
  if (receiver.owner !== sender.owner)
    return refuse('UNAUTHORIZED', `The conversation ${id} has another owner`, 'forbidden');
  if (id === sender.id) return refuse('to_itself', "An agent can't send a message to itself");
  const abilities = abilitiesOf(receiver);
  if (message.capability !== undefined && !abilities.includes(message.capability)) {
    const detail = `${id} lacks the capability ${quote(message.capability)}; it has ${abilities.join(', ')}`;
    return refuse('CAPABILITY_NOT_FOUND', cutText(detail, 0, 4000));
  }
  // An answer gets none itself, so it keeps no loop going, and the work that it reports is done.
  if (message.answers || message.hops <= maxHops) return null;
  return refuse(
    'hop_limit',
    `This would be message ${message.hops} in a chain between agents, and maxHops is ${maxHops}`,
  );
}

/** The sender's decision, once the receiver has taken or refused the message. */
export function settle({ outbox, messageCount: index }: ConversationRecord, receipt: Receipt): Outcome {
  const owed = outbox.find(({ key }) => key === receipt.letter);
  if (!owed) return unchanged;
  const { to, cause } = owed;
  return 'turn' in receipt
    ? emit({ name: 'delivered', data: { to, ...receipt } }, cause)
    : emit({ name: 'refused', data: { to, index, ...receipt } }, cause);
}
