// The decisions for a message from one conversation's agent to another's. A message takes three steps: the sender
// stores it in its outbox, the receiver takes or refuses it, and the sender records that receipt. `outbox.ts` carries
// the message between the two. Events and replies call a message's key `letter`.
import { sliceText, emit, quote, refuse, mayAccessAllOwners, unchanged } from '../../../core/index.js';
import type { DecisionContext, Refusal, WakelineError } from '../../../core/index.js';
import type { BudgetFacts } from '../budget.js';
import { sendMessage } from '../decisions/turns.js';
import type { ConversationDecision } from '../events.js';
import type { TellAgentInput } from '../inputs.js';
import { turnLease } from '../lease.js';
import { inboxKeyOf, permissionsOfTurn, senderOfTurn } from '../state.js';
import type { ConversationRecord, DeliveryReceipt, OutgoingMessage } from '../state.js';
import { searchableCapabilitiesOf } from '../tools.js';
import { sanitiseAgentMessage } from './sanitise.js';

const MAX_OUTBOX_MESSAGES = 16;
const MAX_REFUSAL_CHARS = 4000;

/**
 * Decides the command `tell`, which puts a message in the sender's outbox. A person may send the command, or a worker
 * that runs the model's call of `send_message`. Whether the receiver takes the message is decided later.
 */
export function tellAgent(
  sender: ConversationRecord,
  input: TellAgentInput,
  { role }: DecisionContext,
): ConversationDecision {
  const { id, queue, calls, outbox, lease, messageCount: index } = sender;
  const { to, capability } = input;

  // Tool calls run in order, so a worker's `tell` is for the first open call.
  const toolCall = input.lease === undefined ? undefined : calls[0];
  const isFromWorker = input.lease !== undefined || role === 'worker';
  if (isFromWorker) {
    if (!turnLease.isHeldBy(sender, input.lease ?? '')) return turnLease.refuseFormerHolder(sender);
    if (toolCall?.permission !== 'message' || toolCall.state !== 'allowed') {
      return refuse('UNAUTHORIZED', `${id} has no call that may send a message`, 'forbidden');
    }
    // A tool call gets `letter`, the key of its agent message, once that message is stored.
    const hasSentMessage = Boolean(toolCall.letter);
    if (hasSentMessage) return unchanged;
  }

  if (outbox.length >= MAX_OUTBOX_MESSAGES) {
    const detail = `${MAX_OUTBOX_MESSAGES} messages of ${id} are on their way; try again shortly`;
    return refuse('outbox_full', detail, 'rate_limited');
  }
  const text = sanitiseAgentMessage(input.text);
  if (!/\S/.test(text)) return refuse('empty', 'text must have something that can be read', 'validation');

  // If another agent's message opened the turn, this message continues that chain, with no more permissions.
  const turn = toolCall && queue[0]?.turn;
  const hops = (senderOfTurn(sender, turn)?.hops ?? 0) + 1;
  const permissions = permissionsOfTurn(sender, turn);
  const data = { index, to, text, capability, hops, permissions, turn, call: toolCall?.call };
  return emit({ name: 'told', data }, toolCall && lease);
}

/** The reasons for which `tellAgent` refuses a message. Each such refusal is passed to `recordTellRefusal`. */
export const TELL_REFUSAL_REASONS = ['lease_lost', 'UNAUTHORIZED', 'outbox_full', 'empty'];

/** Records a refused `tell` in the sender's history. A caller with no right to write that history leaves no event. */
export function recordTellRefusal(
  sender: ConversationRecord,
  { input, error }: { input: TellAgentInput; error: WakelineError },
  context: DecisionContext,
): ConversationDecision {
  const isOtherOwner = !mayAccessAllOwners(context.role) && context.caller !== sender.owner;
  const hasLostLease = input.lease !== undefined && input.lease !== sender.lease?.id;
  if (isOtherOwner || hasLostLease) return unchanged;

  // A message's key is the revision of its first event, which here is the refusal itself.
  const messageKey = String(sender.revision + 1);
  const refusal = { to: input.to, code: error.code, reason: error.reason ?? error.code, message: error.message };
  return emit({ name: 'refused', data: { letter: messageKey, index: sender.messageCount, ...refusal } });
}

/** The input of the internal command that hands a message to its receiver. */
export interface ReceiveMessageInput {
  /** The id of the sending conversation. */
  from: string;
  /** The id of the sending conversation's agent. */
  agent: string;
  message: OutgoingMessage & { text: string };
}

/**
 * The receiver's decision, which opens a turn with the message. A message may be delivered more than once. It is still
 * taken only once, because its key stays in the receiver's inbox for as long as it is pending in the sender's outbox.
 */
export function receiveAgentMessage(
  receiver: ConversationRecord,
  { from, agent, message }: ReceiveMessageInput,
  context: DecisionContext<BudgetFacts & { senders: ConversationRecord[] }>,
): ConversationDecision {
  const { senders, budget } = context.facts;
  const sender = senders.find(({ id }) => id === from);
  const inboxKey = inboxKeyOf(from, message.key);
  const receivedKeys = Object.keys(receiver.inbox);
  const pendingKeys = senders.flatMap(({ id, outbox }) => outbox.map(({ key }) => inboxKeyOf(id, key)));
  if (!sender || receivedKeys.includes(inboxKey) || !pendingKeys.includes(inboxKey)) return unchanged;

  const refusal = refuseIfMessageNotAllowed(sender, receiver, message, budget.settings.maxHops);
  if (refusal) return refusal;

  const { text, hops, permissions, answers } = message;
  const sendDecision = sendMessage(receiver, { text, whenBusy: 'queue' }, context);
  if (sendDecision.outcome !== 'emit') return sendDecision;

  const data = {
    ...sendDecision.changes[0].data,
    from: { conversation: from, agent, letter: message.key, hops, permissions, answers },
    settled: receivedKeys.filter((key) => !pendingKeys.includes(key)),
  };
  return emit({ name: 'sent', data }, message.cause);
}

function refuseIfMessageNotAllowed(
  sender: ConversationRecord,
  receiver: ConversationRecord,
  message: OutgoingMessage,
  maxHops: number,
): Refusal | null {
  if (receiver.owner !== sender.owner) {
    return refuse('UNAUTHORIZED', `The conversation ${receiver.id} has another owner`, 'forbidden');
  }
  if (receiver.id === sender.id) return refuse('to_itself', "An agent can't send a message to itself");

  const capabilities = searchableCapabilitiesOf(receiver);
  if (message.capability !== undefined && !capabilities.includes(message.capability)) {
    const wanted = quote(message.capability);
    const detail = `${receiver.id} lacks the capability ${wanted}; it has ${capabilities.join(', ')}`;
    return refuse('CAPABILITY_NOT_FOUND', sliceText(detail, 0, MAX_REFUSAL_CHARS));
  }

  // An answer may pass the limit on hops. It gets no answer itself, so it can't keep a loop going, and the work that it
  // reports has already been done.
  if (message.answers || message.hops <= maxHops) return null;
  const detail = `This would be message ${message.hops} in a chain between agents, and maxHops is ${maxHops}`;
  return refuse('hop_limit', detail);
}

/** The sender's decision once the receiver has taken or refused a message. It takes the message out of the outbox. */
export function recordDeliveryReceipt(sender: ConversationRecord, receipt: DeliveryReceipt): ConversationDecision {
  const message = sender.outbox.find(({ key }) => key === receipt.letter);
  if (!message) return unchanged;

  const { to, cause } = message;
  if ('turn' in receipt) return emit({ name: 'delivered', data: { to, ...receipt } }, cause);
  return emit({ name: 'refused', data: { to, index: sender.messageCount, ...receipt } }, cause);
}
