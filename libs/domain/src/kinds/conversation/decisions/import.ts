// The decisions that import an old record as a conversation. A large record arrives in parts, one command for each.
import { emit, refuse, refuseErasedId, unchanged, type DecisionContext } from '../../../core/index.js';
import type { ConversationDecision } from '../events.js';
import type { ImportConversationInput } from '../import-inputs.js';
import type { ConversationRecord } from '../state.js';
import { titleFrom } from '../title.js';

/** Creates the conversation from the record's first part. */
export function beginImport(
  input: ImportConversationInput,
  { id, nowMs, caller }: DecisionContext,
): ConversationDecision {
  const { mode, pool, title: givenTitle, tags, index, messages, createdAt: givenCreatedAt, ...originFields } = input;
  if (index > 0) return refuse('import_gap', `The import of ${id} must begin at index 0`);

  const firstUserMessage = messages.find(({ role }) => role === 'user');
  const title = givenTitle ?? (firstUserMessage && titleFrom(firstUserMessage.text));
  const createdAt = givenCreatedAt ?? new Date(nowMs).toISOString();
  const origin = { ...originFields, createdAt, updatedAt: originFields.updatedAt ?? createdAt };
  return emit({ name: 'created', data: { owner: caller, mode, pool, title, tags, origin, messages } });
}

/** Adds the messages of a part that the conversation lacks. So a duplicate changes nothing, however late it comes. */
export function continueImport(conversation: ConversationRecord, input: ImportConversationInput): ConversationDecision {
  const { id, imported, messageCount: nextIndex } = conversation;
  if (conversation.erasure) return refuseErasedId(id);

  const isSameRecord = imported?.fingerprint === input.fingerprint && imported.total === input.total;
  if (!isSameRecord) {
    const advice = 'To import this record beside it, change its id in the file';
    return refuse('exists', `There already is a conversation ${id}, with other content. ${advice}`);
  }
  if (input.index > nextIndex) return refuse('import_gap', `The import of ${id} must continue at index ${nextIndex}`);

  const newMessages = input.messages.slice(nextIndex - input.index);
  if (newMessages.length === 0) return unchanged;
  return emit({ name: 'imported', data: { index: nextIndex, messages: newMessages } });
}
