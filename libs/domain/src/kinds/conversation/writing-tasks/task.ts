import { causeOf, type Cause, type CloudEvent } from '../../../core/index.js';
import type { Mode } from '../events.js';

/**
 * A request for a model to write a text for a persona, feedback or a project. A task runs as the only turn of a
 * conversation of its own, where it can be streamed. Those kinds keep their open tasks in a field `job` or `jobs`.
 */
export interface WritingTask {
  /** The id of the task's conversation, which also identifies the task. */
  conversation: string;
  /** The event that asked for the text. */
  cause: Cause;
}

/** All that is needed to start a task: the fields of its conversation, and the one message to the model. */
export interface WritingTaskPrompt {
  owner: string;
  pool: string;
  mode: Mode;
  title: string;
  message: {
    text: string;
    system?: string;
    images?: string[];
    files?: { path: string; content: string }[];
    replySchema?: string;
  };
}

/** The text that the model wrote, or why there is no text. `cause` is the event that ended the turn, if one did. */
export type WritingTaskResult = { conversation: string; cause?: Cause } & ({ text: string } | { error: string });

/**
 * The task that an event asks for. Its conversation's id follows from the event's id, so every replica and every replay
 * gets the same id. An event that asks for several tasks numbers them from 1.
 */
export function writingTaskOf(kind: string, event: CloudEvent, taskNumber?: number): WritingTask {
  const suffix = taskNumber ? `-${taskNumber}` : '';
  return { conversation: `${kind}-${event.id}${suffix}`, cause: causeOf(event) };
}

/** The error for a text that the model wrote, but that is too long for the entity that asked for it. */
export function textTooLongMessage(maxChars: number, conversationId: string): string {
  return `The text is over ${maxChars} characters, so it was not saved. The conversation ${conversationId} has it`;
}
