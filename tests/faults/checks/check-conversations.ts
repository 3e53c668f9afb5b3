import { canonicalJson, type conversation } from '@wakeline/domain';
import type { z } from 'zod';
import type { ModelCall, ObservedConversation, StoredEvent, Violation } from '../history.js';
import { eventsNamed, groupBy, nameOf, reporterFor, type ReportViolation } from './stored-events.js';

type EndedEventData = z.infer<typeof conversation.events.ended>;
type TurnEnd = Pick<EndedEventData, 'turn' | 'outcome' | 'text'>;
type Send = ObservedConversation['sends'][number];

/**
 * The fault suite's check of its conversations. It compares what the users were told and streamed, and what the model
 * was asked, with the log. It reads the events without the conversation's own fold.
 */
export function checkConversations(
  conversations: readonly ObservedConversation[],
  log: readonly StoredEvent[],
  modelCalls: readonly ModelCall[],
): Violation[] {
  const violations: Violation[] = [];
  const eventsBySource = groupBy(log, ({ event }) => event.source);
  const callsByPrompt = groupBy(modelCalls, ({ asked }) => asked);

  for (const observed of conversations) {
    const report = reporterFor(observed.id, violations);
    const events = eventsBySource.get(`/conversations/${observed.id}`) ?? [];
    if (observed.deleted) {
      checkErased(observed, events, report);
      // The stream may break off anywhere, and the log has no turns left to compare it with.
      checkStreamOrder(observed, report);
      continue;
    }

    const turnEnds = events.flatMap(turnEndsOf);
    checkLeases(events, report);
    for (const send of observed.sends) {
      checkStoredOnce(send, events, report);
      checkTurn(send, events, callsByPrompt.get(send.text) ?? [], report);
    }
    checkMessages(observed, turnEnds, report);
    const streamedTexts = checkStreamOrder(observed, report);
    checkStreamMatchesLog(observed, streamedTexts, turnEnds, report);
  }
  return violations;
}

/** The conversations' line in the suite's report. */
export function summarizeConversations(
  conversations: readonly ObservedConversation[],
  log: readonly StoredEvent[],
): string {
  const events = log.filter(({ event }) => event.source.startsWith('/conversations/'));
  const outcomes = [...groupBy(events.flatMap(turnEndsOf), ({ outcome }) => outcome)];
  const deletedCount = conversations.filter(({ deleted }) => deleted).length;
  const messageCount = conversations.flatMap(({ sends }) => sends).length;
  return (
    `${conversations.length} conversations, ${deletedCount} of them deleted, with ${messageCount} messages. ` +
    `Of the turns that were kept: ${outcomes.map(([outcome, { length }]) => `${length} ${outcome}`).join(', ')}; ` +
    `${eventsNamed(events, 'requeued').length} taken from a worker or given back`
  );
}

/**
 * The turns that an event ends. An `ended` event or an interrupting message ends one turn, and may skip queued turns.
 */
function turnEndsOf(stored: StoredEvent): TurnEnd[] {
  const { data } = stored.event;
  const end = (nameOf(stored) === 'ended' ? data : data.interrupts) as EndedEventData | undefined;
  if (!end) return [];
  const skippedTurns = (end.skipped ?? []).map((turn): TurnEnd => ({ turn, outcome: 'aborted' }));
  return [end, ...skippedTurns];
}

function checkErased({ messages }: ObservedConversation, events: StoredEvent[], report: ReportViolation): void {
  const names = events.map(nameOf).join(', ');
  if (names !== 'deleted, erased') report('not erased', `the log has ${names || 'nothing'}`);
  if (messages) report('not erased', 'its messages can be read');
}

function checkLeases(events: StoredEvent[], report: ReportViolation): void {
  let lease: string | undefined;
  for (const stored of events) {
    const { position, event } = stored;
    const name = nameOf(stored);
    const writerLease = event.data.lease;
    if (name === 'claimed' && lease) report('two holders', `the lease at ${position} was granted over another`);
    if (writerLease && writerLease !== lease) {
      report('two holders', `the event at ${position} is of a lease that was over`);
    }

    if (name === 'claimed') lease = event.id;
    else if (name === 'requeued' || turnEndsOf(stored).length > 0) lease = undefined;
  }
  if (lease) report('stuck lease', 'a turn is still held');
}

function checkStoredOnce({ text, position }: Send, events: StoredEvent[], report: ReportViolation): void {
  const copies = eventsNamed(events, 'sent').filter(({ event }) => event.data.text === text);
  if (!copies.some((copy) => copy.position === position)) report('lost', `"${text}" is not at ${position}`);
  if (copies.length > 1) report('applied twice', `"${text}" is in the log ${copies.length} times`);
}

/** `calls` are the model calls that had this turn's message as their prompt. */
function checkTurn({ turn }: Send, events: StoredEvent[], calls: ModelCall[], report: ReportViolation): void {
  const ends = events.flatMap(turnEndsOf).filter((end) => end.turn === turn);
  if (ends.length !== 1) report('turn not ended once', `turn ${turn} ended ${ends.length} times`);

  // A completed turn has the whole reply of one call. Any other turn has the beginning of a reply, or no text.
  const storedText = ends[0]?.text ?? '';
  const isCompleted = ends[0]?.outcome === 'completed';
  const isSourceOfText = ({ reply }: ModelCall): boolean =>
    typeof storedText === 'string' && (isCompleted ? reply === storedText : reply.startsWith(storedText));
  if ((storedText || isCompleted) && !calls.some(isSourceOfText)) {
    report('wrong reply', `turn ${turn} has ${JSON.stringify(storedText)}, which the model did not say to it`);
  }

  // No fault touches the provider, so nothing excuses a second call under one claim.
  const claims = eventsNamed(events, 'claimed').filter(({ event }) => event.data.turn === turn);
  if (calls.length > claims.length) {
    report('extra model call', `turn ${turn} had ${claims.length} claims and ${calls.length} calls`);
  }
}

/**
 * The view must list exactly the messages that were sent and the replies that were stored, with no gap in their
 * indexes.
 */
function checkMessages(
  { sends, messages = [] }: ObservedConversation,
  turnEnds: TurnEnd[],
  report: ReportViolation,
): void {
  const textsOf = (role: string): unknown[] =>
    messages.filter((message) => message.role === role).map(({ text }) => text);
  const actual = { user: textsOf('user'), model: textsOf('model') };
  const expected = { user: sends.map(({ text }) => text), model: turnEnds.flatMap(({ text }) => text ?? []) };
  const isNumberedInOrder = messages.every((message, index) => message.index === index);
  if (canonicalJson(actual) !== canonicalJson(expected) || !isNumberedInOrder) {
    report('messages differ', `they read ${JSON.stringify(messages)}`);
  }
}

/**
 * Checks that messages came in order, and that each chunk began where the last ended. Returns each turn's streamed
 * text.
 */
function checkStreamOrder({ streamed }: ObservedConversation, report: ReportViolation): Map<number, string> {
  const textsByTurn = new Map<number, string>();
  let messageCount = 0;

  for (const item of streamed) {
    if (item.type === 'start') {
      // A takeover starts the turn's text again.
      textsByTurn.set(item.turn, '');
    } else if (item.type === 'message') {
      if (item.message.index !== messageCount) {
        report('reply stream', `message ${item.message.index} came out of order`);
      }
      messageCount++;
    } else if (item.type === 'chunk') {
      const textSoFar = textsByTurn.get(item.turn) ?? '';
      if (item.offset !== textSoFar.length) {
        report('reply stream', `turn ${item.turn} had a chunk at ${item.offset} after ${textSoFar.length} characters`);
      }
      textsByTurn.set(item.turn, textSoFar + item.text);
    }
  }
  return textsByTurn;
}

function checkStreamMatchesLog(
  { streamed }: ObservedConversation,
  streamedTexts: Map<number, string>,
  turnEnds: TurnEnd[],
  report: ReportViolation,
): void {
  const streamedEnds = streamed.flatMap((item) => (item.type === 'end' ? item.turn : [])).join();
  const storedEnds = turnEnds.map(({ turn }) => turn).join();
  if (streamedEnds !== storedEnds) report('reply stream', `it streamed the ends of turns ${streamedEnds}`);

  for (const { turn, outcome, text = '' } of turnEnds) {
    const streamedText = streamedTexts.get(turn) ?? '';
    // An aborted turn's stream may be ahead of its text: a chunk can be written after the abort has read the draft.
    const isExact = outcome === 'completed' || outcome === 'interrupted';
    const isMatch = typeof text === 'string' && (isExact ? streamedText === text : streamedText.startsWith(text));
    if (!isMatch) report('reply stream', `turn ${turn} streamed "${streamedText}", and stored ${JSON.stringify(text)}`);
  }
}
