// What lifecycle does to the conversation of a writing task, which is a text that a model writes for a persona,
// feedback or a project. Any of these steps may be run twice, so each is idempotent.
import { causeOf, cutText, emit, emitAll, ifRefused, inflate, LIMITS, unchanged, unless } from '../../../core/index.js';
import type { Cause, Context, Decision, Effects } from '../../../core/index.js';
import { budgetFact, type BudgetFacts } from '../budget.js';
import { archiveConversation, deleteConversation } from '../decisions/manage.js';
import { abortTurn, sendMessage } from '../decisions/turns.js';
import { events, type ServedEntity } from '../events.js';
import { draftFact } from '../facts.js';
import { turnEndingOf, whyCut } from '../messages.js';
import { CONVERSATION, type ConversationRecord } from '../state.js';
import type { WritingTask, WritingTaskPrompt, WritingTaskResult } from './task.js';

type NewConversationFields = Pick<ConversationRecord, 'owner' | 'pool' | 'mode' | 'tags' | 'serves'> & {
  title?: string;
};

/** Creates a task's conversation, and sends its one message. */
export async function startTask(
  task: WritingTask,
  prompt: WritingTaskPrompt,
  serves: ServedEntity,
  effects: Effects,
): Promise<void> {
  const { owner, pool, mode, message } = prompt;
  const title = cutText(prompt.title, 0, LIMITS.nameChars);
  const fields = { owner, pool, mode, title, tags: [serves.kind], serves };
  await createConversationIfMissing(task.conversation, fields, effects, task.cause);

  function sendFirstMessage(
    conversation: ConversationRecord,
    _input: unknown,
    context: Context<BudgetFacts>,
  ): Decision {
    if (conversation.messageCount > 0) return unchanged;
    const decision = sendMessage(conversation, { ...message, whenBusy: 'queue' }, context);
    return decision.outcome === 'emit' ? emitAll(decision.changes, task.cause) : decision;
  }
  const command = { verb: 'send', facts: { budget: budgetFact }, decide: sendFirstMessage };
  await effects.send(CONVERSATION, task.conversation, command, task);
}

/** The result of a task, or nothing while its turn is still open. Only the first ending counts, and no later retry. */
export async function readTaskResult(
  { id, lastTurn }: ConversationRecord,
  effects: Effects,
): Promise<WritingTaskResult | undefined> {
  if (!lastTurn) return undefined;

  for await (const { change, event } of effects.history(CONVERSATION, id)) {
    const storedEnding = turnEndingOf(change);
    if (!storedEnding) continue;

    const ending = await inflate(events.ended, storedEnding, (ref) => effects.blobText(CONVERSATION, id, ref));
    const origin = { conversation: id, cause: causeOf(event) };
    if (ending.outcome !== 'completed') {
      return { ...origin, error: ending.error?.message ?? `The turn was ${ending.outcome}` };
    }
    const truncationReason = whyCut(ending.finishReason);
    if (truncationReason) return { ...origin, error: `${truncationReason}. The conversation ${id} has it so far` };
    return { ...origin, text: ending.text ?? '' };
  }
  return undefined;
}

/** Takes a finished task's conversation out of lists. It is not deleted, because a client may still be streaming it. */
export async function archiveTask(task: WritingTask, effects: Effects): Promise<void> {
  const command = { verb: 'archive', decide: archiveConversation };
  // A refusal, as when the conversation was deleted or never created, leaves nothing to do.
  await effects.send(CONVERSATION, task.conversation, command, {}).catch(ifRefused);
}

/** Stops a task whose text is no longer wanted. Only turn 0 is the task's: any later turn is a person's own. */
export async function abortTask(task: WritingTask, effects: Effects): Promise<void> {
  const command = { verb: 'abort', facts: { draft: draftFact }, decide: abortTurn };
  await effects.send(CONVERSATION, task.conversation, command, { turn: 0 }).catch(ifRefused);
  await archiveTask(task, effects);
}

/** Deletes a task's conversation, and returns whether that conversation has yet to be erased. */
export async function deleteTaskConversation(
  id: string,
  fields: Pick<NewConversationFields, 'owner' | 'pool' | 'serves'>,
  effects: Effects,
): Promise<boolean> {
  // The task may be about to create its conversation. Creating and deleting the conversation here uses up its id, so
  // the late task is refused, and stores no text.
  const { state } = await createConversationIfMissing(id, { ...fields, mode: 'chat', tags: [] }, effects);
  // A conversation that serves no entity is either deleted already, or is a user's own conversation that took the id.
  if (!state.serves) return state.erasure === 'owed';

  await effects.send(CONVERSATION, id, { verb: 'delete', decide: deleteConversation }, {}).catch(unless('not_found'));
  return true;
}

function createConversationIfMissing(
  id: string,
  fields: NewConversationFields,
  effects: Effects,
  cause?: Cause,
): Promise<{ state: ConversationRecord }> {
  const create = (): Decision => emit({ name: 'created', data: fields }, cause);
  return effects.send(CONVERSATION, id, { verb: 'create', create, decide: () => unchanged }, {});
}
