import type { z } from 'zod';
import { ERASED, ifRefused, inflate, ownedErasure } from '../../../core/index.js';
import type {
  BlobRef,
  Change,
  CloudEvent,
  CommandResult,
  Decision,
  Effects,
  Inflated,
  Kind,
  KindRef,
  Outbox,
  OutboxItem,
  Owned,
} from '../../../core/index.js';
import { CONVERSATION } from '../state.js';
import { abortTask, archiveTask, deleteTaskConversation, readTaskResult, startTask } from './conversations.js';
import type { WritingTask, WritingTaskPrompt, WritingTaskResult } from './task.js';

/** What a kind declares about its writing tasks, which are the texts that a model writes for its entities. */
export interface WritingTaskRules<State, C extends Change> {
  kind: KindRef<State, C>;
  fold(state: State | undefined, change: C, event: CloudEvent): State;
  /** The tasks that have no result yet. */
  openTasksOf(state: State): WritingTask[];
  /** A schema of the state's fields that may name a blob. `buildPrompt` gets those blobs' text. */
  blobs?: z.ZodType;
  buildPrompt(state: Inflated<State>, task: WritingTask): WritingTaskPrompt;
  /** The decision that stores a task's result, and so closes the task. */
  recordResult: (state: State, result: WritingTaskResult) => Decision;
}

/**
 * Gives a kind the parts that run its writing tasks. The outbox starts a conversation for each open task, and brings
 * the result back. A task that a command cancels is aborted. Deleting an entity deletes its tasks' conversations too.
 */
export function defineWritingTasks<State extends Owned, C extends Change>(
  rules: WritingTaskRules<State, C>,
): Required<Pick<Kind<State>, 'outbox' | 'afterCommand' | 'erasure'>> {
  const outbox: Outbox<State, WritingTask & OutboxItem, WritingTaskResult> = {
    owed: (state) => {
      const dueMs = Date.parse(state.updatedAt);
      return rules.openTasksOf(state).map((task) => ({ ...task, key: task.conversation, dueMs }));
    },
    deliver: (task, state, effects) => deliverTask(rules, task, state, effects),
    settle: rules.recordResult,
  };

  return {
    outbox,
    afterCommand: ({ before, state }: CommandResult<State>, effects: Effects) => {
      const tasksBefore = before ? rules.openTasksOf(before) : [];
      return abortCancelledTasks(rules, tasksBefore, state, effects);
    },
    erasure: { ...ownedErasure, deleteDependents: (id, effects) => deleteTaskConversations(rules, id, effects) },
  };
}

/** Lifecycle calls this again and again for an open task, until it returns the task's result. */
async function deliverTask<State extends Owned, C extends Change>(
  rules: WritingTaskRules<State, C>,
  task: WritingTask,
  state: State,
  effects: Effects,
): Promise<WritingTaskResult | undefined> {
  let result: WritingTaskResult | undefined;
  try {
    result = await startOrCheckTask(rules, task, state, effects);
  } catch (error) {
    // A refusal, as when a budget is spent, is the task's result. A transient error is thrown again, to be retried.
    result = { conversation: task.conversation, error: ifRefused(error).message };
  }

  if (result) await archiveTask(task, effects);
  return result;
}

async function startOrCheckTask<State extends Owned, C extends Change>(
  rules: WritingTaskRules<State, C>,
  task: WritingTask,
  state: State,
  effects: Effects,
): Promise<WritingTaskResult | undefined> {
  const conversation = await effects.load(CONVERSATION, task.conversation);
  if (conversation?.erasure) {
    return { conversation: task.conversation, error: `Its conversation, ${task.conversation}, was deleted` };
  }
  const isStarted = conversation !== undefined && conversation.messageCount > 0;
  if (isStarted) return readTaskResult(conversation, effects);

  const readBlob = (ref: BlobRef): Promise<string> => effects.blobText(rules.kind, state.id, ref);
  const stateWithText = rules.blobs ? await inflate(rules.blobs, state, readBlob) : (state as Inflated<State>);
  const prompt = rules.buildPrompt(stateWithText, task);
  await startTask(task, prompt, { kind: rules.kind.name, id: state.id }, effects);

  // A command may have cancelled the task just now, when there was no conversation yet to abort.
  const latestState = await effects.load(rules.kind, state.id);
  await abortCancelledTasks(rules, [task], latestState, effects);
  return undefined;
}

/** Aborts those of the tasks that are no longer open. If a crash interrupts this, their turns only run to their end. */
async function abortCancelledTasks<State extends Owned, C extends Change>(
  rules: WritingTaskRules<State, C>,
  tasks: WritingTask[],
  state: State | undefined,
  effects: Effects,
): Promise<void> {
  // A deleted entity's conversations are deleted with it. Archiving them first would fail in a full store.
  if (!state || state.erasure) return;

  const openIds = rules.openTasksOf(state).map(({ conversation }) => conversation);
  const cancelledTasks = tasks.filter(({ conversation }) => !openIds.includes(conversation));
  for (const task of cancelledTasks) await abortTask(task, effects);
}

/**
 * Deletes the conversations of a deleted entity's tasks, which hold copies of its text. Returns the conversations that
 * are yet to be erased. Only the entity's events name those conversations, so the events must be erased after them.
 */
async function deleteTaskConversations<State extends Owned, C extends Change>(
  rules: WritingTaskRules<State, C>,
  entityId: string,
  effects: Effects,
): Promise<{ kind: KindRef; id: string }[]> {
  const serves = { kind: rules.kind.name, id: entityId };
  const stateByConversation = await findAllTaskConversations(rules, entityId, effects);

  const toErase = [];
  for (const [conversationId, { owner, pool }] of stateByConversation) {
    const isErasurePending = await deleteTaskConversation(conversationId, { owner, pool, serves }, effects);
    if (isErasurePending) toErase.push({ kind: CONVERSATION, id: conversationId });
  }
  return toErase;
}

/** Replays an entity to find the conversation of every task that it ever had, each with a state that had the task. */
async function findAllTaskConversations<State extends Owned, C extends Change>(
  rules: WritingTaskRules<State, C>,
  entityId: string,
  effects: Effects,
): Promise<Map<string, State>> {
  const stateByConversation = new Map<string, State>();
  let state: State | undefined;
  for await (const { change, event } of effects.history(rules.kind, entityId)) {
    if (change.name === ownedErasure.tombstone || change.name === ERASED) break;
    state = rules.fold(state, change, event);
    for (const { conversation } of rules.openTasksOf(state)) stateByConversation.set(conversation, state);
  }
  return stateByConversation;
}
