import type { z } from 'zod';
import { canonical, emit, refuse, unchanged } from '../../core/index.js';
import type { Context, Decision, Inflated, Refusal } from '../../core/index.js';
import { ifNoPersona, type WithPersonas } from '../persona/facts.js';
import { tokensLeft, type Budgeted } from './budget.js';
import type { ConversationChange, Ending } from './events.js';
import type { Drafted } from './facts.js';
import { CONVERSATION_LIMITS } from './inputs.js';
import type { Abort, Create, Equip, Import, Rename, Retag, Retry, Send } from './inputs.js';
import { estimateTokens } from './messages.js';
import { leaseAgeMs, stateOf, withSpent, type ConversationRecord } from './state.js';
import { titleFrom } from './title.js';

type Outcome = Decision<ConversationChange>;
/** Lifecycle has read an input's blobs before it decides. */
type Input<S extends z.ZodType> = Inflated<z.output<S>>;

export function create({ tags, ...input }: Input<typeof Create>, now: Context<WithPersonas>): Outcome {
  const data = { owner: now.caller, ...input, tags: [...new Set(tags)] };
  return ifNoPersona(input.persona ? [input.persona] : [], now) ?? emit({ name: 'created', data });
}

export function equip(conversation: ConversationRecord, input: Input<typeof Equip>): Outcome {
  const before = { capabilities: conversation.capabilities, permissions: conversation.permissions };
  const data = {
    capabilities: input.capabilities ?? before.capabilities,
    permissions: input.permissions ?? before.permissions,
  };
  return canonical(data) === canonical(before) ? unchanged : emit({ name: 'equipped', data });
}

export function recreate(
  conversation: ConversationRecord,
  { mode, pool, persona, ...input }: Input<typeof Create>,
  now: Context,
): Outcome {
  if (conversation.erasure) return usedUp(conversation);
  const same =
    conversation.mode === mode &&
    conversation.pool === pool &&
    conversation.owner === now.caller &&
    conversation.persona === (persona ?? null) &&
    equip(conversation, input) === unchanged;
  return same
    ? unchanged
    : refuse('exists', `There already is another conversation ${conversation.id}; use another id`);
}

export function send(
  conversation: ConversationRecord,
  input: Input<typeof Send>,
  now: Context<Budgeted & Drafted>,
): Decision<Extract<ConversationChange, { name: 'sent' }>> {
  const { id, queue, title, messageCount } = conversation;
  const { whenBusy, ...said } = input;
  if (queue.length > 0 && whenBusy === 'reject') return refuse('busy', `${id} is still answering an earlier message`);
  const interrupts = whenBusy === 'interrupt' ? aborted(conversation, true, now) : undefined;
  const barred = ifNoRoom(conversation, interrupts ? 0 : queue.length, now);
  if (barred) return barred;
  const index = messageCount + (interrupts?.text ? 1 : 0);
  const named = title === null ? titleFrom(said.text) : undefined;
  return emit({ name: 'sent', data: { index, ...said, title: named, interrupts } });
}

export function abort(
  conversation: ConversationRecord,
  { all = false, turn }: Input<typeof Abort>,
  now: Context<Drafted>,
): Outcome {
  if (turn !== undefined && turn !== conversation.queue[0]?.turn) return unchanged;
  const ending = aborted(conversation, all, now);
  return ending ? emit({ name: 'ended', data: { ...ending, trigger: 'abort' } }, conversation.queue[0]) : unchanged;
}

/** It needs nothing of the worker, which may be hung or gone: the text so far is read from the stream buffer. */
function aborted(conversation: ConversationRecord, all: boolean, now: Context<Drafted>): Ending | undefined {
  const { queue, lease, messageCount } = conversation;
  const [first, ...rest] = queue;
  if (!first) return undefined;
  const { text = '', call } = now.facts.draft ?? {};
  return withSpent<Ending>(first, {
    turn: first.turn,
    attempt: first.attempt,
    outcome: 'aborted',
    index: messageCount,
    text: text || undefined,
    inputTokens: 0,
    ...call,
    outputTokens: estimateTokens(text),
    estimated: lease ? true : undefined,
    durationMs: leaseAgeMs(conversation, now.nowMs),
    skipped: all && rest.length > 0 ? rest.map(({ turn }) => turn) : undefined,
  });
}

export function retry(conversation: ConversationRecord, input: Input<typeof Retry>, now: Context<Budgeted>): Outcome {
  const { id, retriable, queue } = conversation;
  const { turn = retriable.at(-1) } = input;
  if (queue.some((open) => open.turn === turn)) return unchanged;
  if (turn === undefined || !retriable.includes(turn)) {
    const which = retriable.length > 0 ? `only the turns ${retriable.join(', ')}` : 'no turn';
    return refuse('nothing_to_retry', `${id} has ${which} to retry`);
  }
  return ifNoRoom(conversation, queue.length, now) ?? emit({ name: 'retried', data: { turn } });
}

function ifNoRoom(conversation: ConversationRecord, openTurns: number, { facts }: Context<Budgeted>): Refusal | null {
  const { id } = conversation;
  if (stateOf(conversation) === 'importing')
    return refuse('importing', `The import of ${id} has not finished; run it again`);
  if (openTurns >= CONVERSATION_LIMITS.openTurns)
    return refuse('queue_full', `${id} has ${CONVERSATION_LIMITS.openTurns} open turns; wait for one to end, or abort`);
  const budget = tokensLeft(conversation, facts);
  return budget && budget.left <= 0 ? budget.refusal : null;
}

export function rename(conversation: ConversationRecord, { title }: Input<typeof Rename>): Outcome {
  return conversation.title === title ? unchanged : emit({ name: 'renamed', data: { title } });
}

export function tag(conversation: ConversationRecord, { add, remove }: Input<typeof Retag>): Outcome {
  const tags = [...new Set([...conversation.tags.filter((tag) => !remove.includes(tag)), ...add])];
  if (tags.length > CONVERSATION_LIMITS.tags)
    return refuse(
      'too_many_tags',
      `add would give ${conversation.id} more than ${CONVERSATION_LIMITS.tags} tags`,
      'validation',
    );
  return canonical(tags) === canonical(conversation.tags) ? unchanged : emit({ name: 'tagged', data: { tags } });
}

export function archive(archived: boolean, conversation: ConversationRecord): Outcome {
  return conversation.archived === archived ? unchanged : emit({ name: 'archived', data: { archived } });
}

export function remove({ owner, today, thisHour }: ConversationRecord): Outcome {
  return emit({ name: 'deleted', data: { owner, ...today, thisHour } });
}

export function beginImport(input: Input<typeof Import>, { id, nowMs, caller }: Context): Outcome {
  const { mode, pool, title, tags, index, messages, createdAt = new Date(nowMs).toISOString(), ...rest } = input;
  if (index > 0) return refuse('import_gap', `The import of ${id} must begin at index 0`);
  const first = messages.find(({ role }) => role === 'user');
  const origin = { ...rest, createdAt, updatedAt: rest.updatedAt ?? createdAt };
  const data = { owner: caller, mode, pool, title: title ?? (first && titleFrom(first.text)), tags, origin, messages };
  return emit({ name: 'created', data });
}

/** A part that is there already changes nothing, however long ago it came. */
export function goOnImporting(conversation: ConversationRecord, input: Input<typeof Import>): Outcome {
  const { id, imported, messageCount: index } = conversation;
  if (conversation.erasure) return usedUp(conversation);
  if (imported?.fingerprint !== input.fingerprint || imported.total !== input.total) {
    const advice = 'To import this record beside it, change its id in the file';
    return refuse('exists', `There already is a conversation ${id}, with other content. ${advice}`);
  }
  if (input.index > index) return refuse('import_gap', `The import of ${id} must go on at index ${index}`);
  const messages = input.messages.slice(index - input.index);
  return messages.length > 0 ? emit({ name: 'imported', data: { index, messages } }) : unchanged;
}

function usedUp({ id }: ConversationRecord): Refusal {
  return refuse('deleted', `The conversation ${id} was deleted, and its id is never used again`);
}
