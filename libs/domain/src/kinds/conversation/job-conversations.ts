import { causeOf, cutText, emit, emitAll, ifRefused, inflate, LIMITS, unchanged, unless } from '../../core/index.js';
import type { Cause, Context, Decision, Effects } from '../../core/index.js';
import { budget, type Budgeted } from './budget.js';
import { abort, archive, remove, send } from './decisions.js';
import { events } from './events.js';
import { draft } from './facts.js';
import type { Brief, Job, JobResult } from './job.js';
import { endingOf, whyCut } from './messages.js';
import { CONVERSATION, type ConversationRecord } from './state.js';

type Opening = Pick<ConversationRecord, 'owner' | 'pool' | 'mode' | 'tags' | 'serves'> & { title?: string };

function open(id: string, data: Opening, effects: Effects, cause?: Cause): Promise<{ state: ConversationRecord }> {
  const create = (): Decision => emit({ name: 'created', data }, cause);
  return effects.send(CONVERSATION, id, { verb: 'create', create, decide: () => unchanged }, {});
}

/** Makes a job's conversation, and sends its one message. */
export async function beginJob(
  job: Job,
  brief: Brief,
  serves: { kind: string; id: string },
  effects: Effects,
): Promise<void> {
  const { owner, pool, mode, said } = brief;
  const title = cutText(brief.title, 0, LIMITS.nameChars);
  await open(job.conversation, { owner, pool, mode, title, tags: [serves.kind], serves }, effects, job.cause);

  function decide(conversation: ConversationRecord, _: unknown, now: Context<Budgeted>): Decision {
    if (conversation.messageCount > 0) return unchanged;
    const sent = send(conversation, { ...said, whenBusy: 'queue' }, now);
    return sent.outcome === 'emit' ? emitAll(sent.changes, job.cause) : sent;
  }
  await effects.send(CONVERSATION, job.conversation, { verb: 'send', facts: { budget }, decide }, job);
}

/** How a job's turn first ended, or nothing while it goes on. */
export async function resultOf({ id, lastTurn }: ConversationRecord, effects: Effects): Promise<JobResult | undefined> {
  if (!lastTurn) return undefined;
  for await (const { change, event } of effects.history(CONVERSATION, id)) {
    const stored = endingOf(change);
    if (!stored) continue;
    const ending = await inflate(events.ended, stored, (ref) => effects.blobText(CONVERSATION, id, ref));
    const result = { conversation: id, cause: causeOf(event) };
    if (ending.outcome !== 'completed')
      return { ...result, error: ending.error?.message ?? `The turn was ${ending.outcome}` };
    const cutBecause = whyCut(ending.finishReason);
    if (cutBecause) return { ...result, error: `${cutBecause}. The conversation ${id} has it so far` };
    return { ...result, text: ending.text ?? '' };
  }
  return undefined;
}

/** The conversation stays for whoever still streams it, but leaves the lists. */
export async function archiveJob({ conversation }: Job, effects: Effects): Promise<void> {
  const command = { verb: 'archive', decide: archive.bind(null, true) };
  await effects.send(CONVERSATION, conversation, command, {}).catch(ifRefused);
}

export async function abortJob(job: Job, effects: Effects): Promise<void> {
  const command = { verb: 'abort', facts: { draft }, decide: abort };
  await effects.send(CONVERSATION, job.conversation, command, { turn: 0 }).catch(ifRefused);
  await archiveJob(job, effects);
}

/** Deletes a job's conversation, and returns whether it is yet to be erased. */
export async function deleteJobConversation(
  id: string,
  fields: Pick<Opening, 'owner' | 'pool' | 'serves'>,
  effects: Effects,
): Promise<boolean> {
  // A job may still be on its way to making its conversation. The job then finds the id used up, and stores no text.
  const { state } = await open(id, { ...fields, mode: 'chat', tags: [] }, effects);
  // A conversation that serves nothing is deleted already, or is a user's own that took the id.
  if (!state.serves) return state.erasure === 'owed';
  await effects.send(CONVERSATION, id, { verb: 'delete', decide: remove }, {}).catch(unless('not_found'));
  return true;
}
