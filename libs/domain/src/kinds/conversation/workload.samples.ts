// What simulated users and workers do with conversations, and the invariants that the simulator checks.
// `tests/simulation/workload.ts` describes each export.
import { messagesOf, turnsOf } from './messages.js';

/** This text is too long for an event, and so becomes a blob. */
const LONG_TEXT = 'word '.repeat(100_000);

export async function act({ client: { conversations }, random, recentId }) {
  const id = recentId('chat');
  const choice = random.next();
  if (choice < 0.2) return conversations.create(id);
  if (choice < 0.55) {
    return conversations.send(id, { text: 'Hello', whenBusy: random.pick(['queue', 'reject', 'interrupt']) });
  }
  if (choice < 0.555) return conversations.send(id, { text: LONG_TEXT });
  if (choice < 0.75) return conversations.tell(id, { to: recentId('chat'), text: 'Over to you' });
  if (choice < 0.83) return conversations.abort(id);
  if (choice < 0.9) return conversations.retry(id);
  if (choice < 0.98) return conversations.rename(id, { title: `Title ${random.between(1, 3)}` });
  return conversations.delete(id);
}

/** A worker that streams a part of a reply, waits for a while, and finishes the turn. */
export const work = {
  isWaiting: ({ state }) => state === 'waiting',
  async claim({ client: { conversations }, name, random, pause }, id, { ttlMs, options }) {
    const { grant } = await conversations.claim(id, { worker: name, agent: `agent-of-${id}`, ttlMs }, options);
    if (!grant) return undefined;
    const { lease } = grant;
    async function run(heldLease) {
      await conversations.write(id, { lease, offset: 0, text: 'The reply' });
      await pause(random.chance(0.1) ? 5000 : random.between(0, 500), heldLease.signal);
      if (heldLease.signal.aborted) return;
      await conversations.finish(id, { lease, outcome: 'completed', text: 'The reply, whole' });
    }
    return { lease, run };
  },
};

const messagesIn = (events) => events.flatMap((recorded) => messagesOf(recorded, recorded.event));
const endedTurnsIn = (events) => events.flatMap((recorded) => turnsOf(recorded, recorded.event));
const isSameMessage = (a, b) => a?.conversation === b.conversation && a.letter === b.letter;

/** Messages are numbered without a gap, and an agent message is taken only once. Returns what the event breaks. */
export function checkEvent(recorded, earlier) {
  const { name, data } = recorded;
  const messageCount = messagesIn(earlier).length;
  const isMisnumbered = messagesIn([recorded]).some(({ index }, offset) => index !== messageCount + offset);
  if (isMisnumbered) return 'leaves a gap or an overlap in the messages';

  if (name !== 'sent' || !data.from) return undefined;
  const isDuplicate = earlier.some((earlierEvent) => isSameMessage(earlierEvent.data.from, data.from));
  return isDuplicate ? `takes the message ${data.from.letter} of ${data.from.conversation} a second time` : undefined;
}

/** No conversation stays busy, each turn ends once, and a message is delivered only if its receiver has it. */
export function checkSettled({ id, state }, events, history) {
  if (state === 'deleted') return undefined;
  if (state !== 'idle') return `is still ${state}`;

  const openedCount = events.filter(({ name }) => name === 'sent' || name === 'retried').length;
  const endedCount = endedTurnsIn(events).length;
  if (openedCount !== endedCount) return `opened ${openedCount} turns, and ended ${endedCount}`;

  for (const { data } of events.filter(({ name }) => name === 'delivered')) {
    const message = { conversation: id, letter: data.letter };
    const isReceived = history.eventsOf('conversation', data.to).some((sent) => isSameMessage(sent.data.from, message));
    if (!isReceived) return `says that its message ${data.letter} was delivered, and ${data.to} lacks it`;
  }
  return undefined;
}
