import { fact, ifRefused, inflate, loadAll, WakelineError } from '../../../core/index.js';
import type { Asker, CommandResult, Effects, Outbox, OutboxItem } from '../../../core/index.js';
import { agentIdOf } from '../../agent/ownership.js';
import { budgetFact } from '../budget.js';
import { events } from '../events.js';
import { CONVERSATION, inboxKeyOf, senderIdOf } from '../state.js';
import type { ConversationRecord, DeliveryReceipt, OutgoingMessage } from '../state.js';
import { receiveAgentMessage, recordDeliveryReceipt, type ReceiveMessageInput } from './decisions.js';

/** The replica that stored a message delivers it at once. After this long, any replica does, in case the first died. */
const REDELIVER_AFTER_MS = 3000;

/**
 * Carries each message that a conversation's agent has sent to the receiving conversation, and brings back a receipt.
 */
export const agentMessageOutbox: Outbox<ConversationRecord, OutgoingMessage & OutboxItem, DeliveryReceipt> = {
  owed: deliverableMessagesOf,
  deliver: deliverMessage,
  settle: recordDeliveryReceipt,
};

/** The sender of the new message, and the senders of the messages in the receiver's inbox. */
const sendersFact = fact(({ state: receiver, input }: Asker<ConversationRecord, ReceiveMessageInput>, reader) => {
  const earlierSenderIds = Object.keys(receiver.inbox).map(senderIdOf);
  return loadAll(reader, CONVERSATION, [input.from, ...earlierSenderIds]);
});

const RECEIVE_COMMAND = {
  verb: 'receive',
  facts: { budget: budgetFact, senders: sendersFact },
  decide: receiveAgentMessage,
};

/** Only the oldest message may be delivered, so that messages arrive in the order that they were sent. */
function deliverableMessagesOf({ outbox }: ConversationRecord): (OutgoingMessage & OutboxItem)[] {
  const [oldest] = outbox;
  return oldest ? [{ ...oldest, dueMs: Date.parse(oldest.at) + REDELIVER_AFTER_MS }] : [];
}

/** Returns no receipt if another replica has already delivered the message and recorded its receipt. */
async function deliverMessage(
  storedMessage: OutgoingMessage,
  sender: ConversationRecord,
  effects: Effects,
): Promise<DeliveryReceipt | undefined> {
  const { key, to } = storedMessage;
  try {
    const message = await inflate(events.told, storedMessage, (ref) => effects.blobText(CONVERSATION, sender.id, ref));
    const input = { from: sender.id, agent: agentOf(sender, effects), message };
    const { state: receiver } = await effects.send(CONVERSATION, to, RECEIVE_COMMAND, input);

    const turn = receiver.inbox[inboxKeyOf(sender.id, key)];
    if (turn === undefined) return undefined;
    return { letter: key, turn, agent: agentOf(receiver, effects) };
  } catch (error) {
    // A refusal is the message's receipt. A transient error is thrown again, so that the delivery is retried.
    const { code, reason = code, message } = ifRefused(error);
    return { letter: key, code, reason, message };
  }
}

/**
 * The id of a conversation's agent. Before its first turn a conversation has no agent, so this is the id it would get.
 */
function agentOf({ id, agent }: ConversationRecord, effects: Effects): string {
  return agent ?? agentIdOf(id, (text) => effects.sha256(text));
}

/**
 * The fields that the reply to `tell` adds, once the outbox has been gone through. It throws if the receiver refused
 * the message, although the attempt to send is in the log either way.
 */
export async function tellReplyOf(result: CommandResult<ConversationRecord>, effects: Effects): Promise<object> {
  const { id, state, event, position } = result;
  // A `tell` has no event if a worker repeats it for a tool call that has already sent its message.
  const messageKey = event ? String(event.revision) : state.calls[0]?.letter;
  const receipt = messageKey === undefined ? undefined : await findReceipt(id, messageKey, position, effects);
  if (receipt && 'code' in receipt) throw new WakelineError(receipt.code, receipt.message, receipt);
  return { letter: messageKey, turn: receipt?.turn };
}

/** What became of a message that was stored at or before this position, if that is known yet. */
async function findReceipt(
  senderId: string,
  messageKey: string,
  position: number,
  effects: Effects,
): Promise<DeliveryReceipt | undefined> {
  const sender = await effects.load(CONVERSATION, senderId);
  const receiptInState = sender?.receipts.find(({ letter }) => letter === messageKey);
  const receipt = receiptInState ?? effects.recentReceipt<DeliveryReceipt>(CONVERSATION, senderId, messageKey);
  if (receipt) return receipt;

  // The state keeps only the last few receipts, so a burst of messages may have pushed this receipt out.
  for await (const { change } of effects.history(CONVERSATION, senderId, position)) {
    const isReceipt = change.name === 'delivered' || change.name === 'refused';
    if (isReceipt && change.data.letter === messageKey) return change.data;
  }
  return undefined;
}
