import { canonicalJson, type conversation } from '@wakeline/domain';
import type { z } from 'zod';
import type { ModelCall, Stored, Talk, Violation } from './history.js';
import { grouped, nameOf, type Fault } from './stored.js';

type Ending = z.infer<typeof conversation.events.ended>;
type End = Pick<Ending, 'turn' | 'outcome' | 'text'>;

/** Compares what users were told, and what the model was asked, with the log. It reads events without the fold. */
export function checkTalks(talks: readonly Talk[], log: readonly Stored[], calls: readonly ModelCall[]): Violation[] {
  const violations: Violation[] = [];
  const bySource = grouped(log, ({ event }) => event.source);
  const byQuestion = grouped(calls, ({ asked }) => asked);
  for (const talk of talks) {
    const fault: Fault = (rule, detail) => void violations.push({ rule, detail: `${talk.id}: ${detail}` });
    const stored = bySource.get(`/conversations/${talk.id}`) ?? [];
    if (talk.deleted) checkDeleted(talk, stored, fault);
    else {
      checkLeases(stored, fault);
      checkTurns(talk, stored, byQuestion, fault);
    }
    checkStream(talk, talk.deleted ? undefined : stored.flatMap(endsOf), fault);
  }
  return violations;
}

function endsOf(stored: Stored): End[] {
  const { data } = stored.event;
  const ending = (nameOf(stored) === 'ended' ? data : data.interrupts) as Ending | undefined;
  return ending ? [ending, ...(ending.skipped ?? []).map((turn) => ({ turn, outcome: 'aborted' as const }))] : [];
}

function checkDeleted({ messages }: Talk, stored: Stored[], fault: Fault): void {
  const left = stored.map(nameOf).join(', ');
  if (left !== 'deleted, erased') fault('not erased', `the log has ${left || 'nothing'}`);
  if (messages) fault('not erased', 'its messages can be read');
}

function checkLeases(stored: Stored[], fault: Fault): void {
  let lease: string | undefined;
  for (const each of stored) {
    const { position, event } = each;
    const [name, reporter] = [nameOf(each), event.data.lease];
    if (name === 'claimed' && lease) fault('two holders', `the lease at ${position} was granted over another`);
    if (reporter && reporter !== lease) fault('two holders', `the event at ${position} is of a lease that was over`);
    if (name === 'claimed') lease = event.id;
    else if (name === 'requeued' || endsOf(each).length > 0) lease = undefined;
  }
  if (lease) fault('stuck lease', 'a turn is still held');
}

function checkTurns(
  { sends, messages = [] }: Talk,
  stored: Stored[],
  calls: Map<string, ModelCall[]>,
  fault: Fault,
): void {
  const ends = stored.flatMap(endsOf);
  for (const { text, position, turn } of sends) {
    const sent = stored.filter((each) => nameOf(each) === 'sent' && each.event.data.text === text);
    if (!sent.some((each) => each.position === position)) fault('lost', `"${text}" is not at ${position}`);
    if (sent.length > 1) fault('applied twice', `"${text}" is in the log ${sent.length} times`);

    const [end, ...more] = ends.filter((each) => each.turn === turn);
    if (!end || more.length > 0) fault('turn not ended once', `turn ${turn} ended ${end ? more.length + 1 : 0} times`);
    const [made, reply] = [calls.get(text) ?? [], end?.text ?? ''];
    const isOwn = ({ reply: given }: ModelCall): boolean =>
      typeof reply === 'string' && (end?.outcome === 'completed' ? given === reply : given.startsWith(reply));
    if ((reply || end?.outcome === 'completed') && !made.some(isOwn))
      fault('wrong reply', `turn ${turn} has ${JSON.stringify(reply)}, which the model did not say to it`);
    // No fault touches the provider, so none explains a second request under one claim.
    const claims = stored.filter((each) => nameOf(each) === 'claimed' && each.event.data.turn === turn).length;
    if (made.length > claims) fault('extra model call', `turn ${turn} had ${claims} claims and ${made.length} calls`);
  }
  const shown = (role: string): unknown[] => messages.filter((each) => each.role === role).map(({ text }) => text);
  const said = [sends.map(({ text }) => text), ends.flatMap(({ text }) => text ?? [])];
  if (
    canonicalJson([shown('user'), shown('model')]) !== canonicalJson(said) ||
    messages.some(({ index }, at) => index !== at)
  )
    fault('messages differ', `they read ${JSON.stringify(messages)}`);
}

/** The stream of a deleted conversation breaks off anywhere, and there are no `ends` to compare it with. */
function checkStream({ streamed }: Talk, ends: End[] | undefined, fault: Fault): void {
  const texts = new Map<number, string>();
  let messages = 0;
  for (const item of streamed) {
    if (item.type === 'start') texts.set(item.turn, '');
    if (item.type === 'message' && item.message.index !== messages++)
      fault('reply stream', `message ${item.message.index} came out of turn`);
    if (item.type !== 'chunk') continue;
    const before = texts.get(item.turn) ?? '';
    if (item.offset !== before.length)
      fault('reply stream', `turn ${item.turn} had a chunk at ${item.offset} after ${before.length} characters`);
    texts.set(item.turn, before + item.text);
  }
  if (!ends) return;
  const told = streamed.flatMap((item) => (item.type === 'end' ? item.turn : [])).join();
  if (told !== ends.map(({ turn }) => turn).join()) fault('reply stream', `it told of the end of turns ${told}`);
  for (const { turn, outcome, text = '' } of ends) {
    const joined = texts.get(turn) ?? '';
    // A chunk may be written between an abort's reading of the buffer and its event.
    const exact = outcome === 'completed' || outcome === 'interrupted';
    if (typeof text !== 'string' || (exact ? joined !== text : !joined.startsWith(text)))
      fault('reply stream', `turn ${turn} streamed "${joined}", and stored ${JSON.stringify(text)}`);
  }
}

/** How the turns went, for the report. */
export function talkTotals(talks: readonly Talk[], log: readonly Stored[]): string {
  const own = log.filter(({ event }) => event.source.startsWith('/conversations/'));
  const outcomes = [...grouped(own.flatMap(endsOf), ({ outcome }) => outcome)];
  return (
    `${talks.length} conversations, ${talks.filter(({ deleted }) => deleted).length} of them deleted, with ` +
    `${talks.flatMap(({ sends }) => sends).length} messages. Of the turns that were kept: ` +
    `${outcomes.map(([outcome, { length }]) => `${length} ${outcome}`).join(', ')}; ` +
    `${own.filter((each) => nameOf(each) === 'requeued').length} taken from a worker or given back`
  );
}
