import { fact, ifRefused, inflate, loadAll, WakelineError } from '../../core/index.js';
import type { Asker, Effects, Outbox, OutboxItem, CommandResult } from '../../core/index.js';
import { agentIdOf } from '../agent/ownership.js';
import { receive, settle, type Delivery } from './agent-messages.js';
import { budget } from './budget.js';
import { events } from './events.js';
import { CONVERSATION, type ConversationRecord, type OutgoingMessage, type Receipt } from './state.js';

/** The replica that stored a message delivers it at once. After this long, any does. */
const REDELIVER_MS = 3000;

/** The sender of the message, and the senders of the messages in the receiver's inbox. */
const senders = fact(({ state, input }: Asker<ConversationRecord, Delivery>, reader) => {
  const earlier = Object.keys(state.inbox).map((key) => key.slice(0, key.indexOf('.')));
  return loadAll(reader, CONVERSATION, [input.from, ...earlier]);
});

const RECEIVE = { verb: 'receive', facts: { budget, senders }, decide: receive };

/** Only the first message is owed, so that messages arrive in the order that they were sent. */
function owed({ outbox: [first] }: ConversationRecord): (OutgoingMessage & OutboxItem)[] {
  return first ? [{ ...first, dueMs: Date.parse(first.at) + REDELIVER_MS }] : [];
}

/** It returns nothing if another replica has settled the message meanwhile. */
async function deliver(
  stored: OutgoingMessage,
  sender: ConversationRecord,
  effects: Effects,
): Promise<Receipt | undefined> {
  const { key, to } = stored;
  try {
    const message = await inflate(events.told, stored, (ref) => effects.blobText(CONVERSATION, sender.id, ref));
    const delivery = { from: sender.id, agent: agentOf(sender, effects), message };
    const { state: receiver } = await effects.send(CONVERSATION, to, RECEIVE, delivery);
    const turn = receiver.inbox[`${sender.id}.${key}`];
    return turn === undefined ? undefined : { letter: key, turn, agent: agentOf(receiver, effects) };
  } catch (error) {
    const { code, reason = code, message } = ifRefused(error);
    return { letter: key, code, reason, message };
  }
}

function agentOf({ id, agent }: ConversationRecord, effects: Effects): string {
  return agent ?? agentIdOf(id, (text) => effects.sha256(text));
}

export const outbox: Outbox<ConversationRecord, OutgoingMessage & OutboxItem, Receipt> = { owed, deliver, settle };

/** The reply to `tell`. It throws if the receiver refused the message, though the attempt is in the log either way. */
export async function told(result: CommandResult<ConversationRecord>, effects: Effects): Promise<object> {
  const { id, state, event, position } = result;
  const key = event ? String(event.revision) : state.calls[0]?.letter;
  const receipt = key === undefined ? undefined : await receiptOf(id, key, position, effects);
  if (receipt && 'code' in receipt) throw new WakelineError(receipt.code, receipt.message, receipt);
  return { letter: key, turn: receipt?.turn };
}

/** What became of a message that was stored by this position, if that is known yet. */
async function receiptOf(id: string, key: string, position: number, effects: Effects): Promise<Receipt | undefined> {
  const sender = await effects.load(CONVERSATION, id);
  const kept = sender?.receipts.find((receipt) => receipt.letter === key);
  const known = kept ?? effects.recentReceipt<Receipt>(CONVERSATION, id, key);
  if (known) return known;
  // The state keeps only the last few receipts, which a burst of messages outruns.
  for await (const { change } of effects.history(CONVERSATION, id, position)) {
    const isReceipt = change.name === 'delivered' || change.name === 'refused';
    if (isReceipt && change.data.letter === key) return change.data;
  }
  return undefined;
}
