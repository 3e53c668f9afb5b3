// The decisions of the kind `persona`, which is a character that a model plays.
import { canonical, emit, ifChangedSince, refuse, stampOf, unchanged } from '../../core/index.js';
import type { Decision, Making } from '../../core/index.js';
import { textTooLongMessage, type WritingTaskResult } from '../conversation/writing-tasks/task.js';
import type { PersonaChange } from './events.js';
import { MAX_BACKSTORY_CHARS } from './inputs.js';
import type { ChangePersonaInput, CreatePersonaInput, RequestBackstoryInput } from './inputs.js';
import type { PersonaRecord } from './state.js';

export function createPersona(input: CreatePersonaInput, context: Making): Decision<PersonaChange> {
  const { attributes = {}, backstory = '', ...nameAndPool } = input;
  return emit({ name: 'created', data: { ...stampOf(context), ...nameAndPool, attributes, backstory } });
}

export function changePersona(persona: PersonaRecord, input: ChangePersonaInput): Decision<PersonaChange> {
  const { ifRevision: expectedRevision, ...newTraits } = input;
  if (canonical({ ...persona, ...newTraits }) === canonical(persona)) return unchanged;
  return ifChangedSince(persona, expectedRevision) ?? emit({ name: 'changed', data: newTraits });
}

/** Opens a writing task, in which a model writes the persona's backstory. A persona has one such task at a time. */
export function requestBackstory(
  { id, job: task }: PersonaRecord,
  input: RequestBackstoryInput,
): Decision<PersonaChange> {
  if (task) return refuse('busy', `The backstory of ${id} is being written, in ${task.conversation}`);
  return emit({ name: 'asked', data: input });
}

/** Stores the backstory that a model has written, or why it could not. A task that was cancelled changes nothing. */
export function recordBackstory({ job: task }: PersonaRecord, result: WritingTaskResult): Decision<PersonaChange> {
  if (task?.conversation !== result.conversation) return unchanged;
  const data = { conversation: task.conversation, ...backstoryOrErrorOf(result) };
  return emit({ name: 'written', data }, result.cause ?? task.cause);
}

function backstoryOrErrorOf(result: WritingTaskResult): { backstory: string } | { error: string } {
  if ('error' in result) return { error: result.error };
  if (result.text.length > MAX_BACKSTORY_CHARS) {
    return { error: textTooLongMessage(MAX_BACKSTORY_CHARS, result.conversation) };
  }
  return { backstory: result.text.trim() };
}
