// The decisions by which an owner manages a conversation: creating, equipping, renaming, tagging, archiving and
// deleting it.
import { canonicalJson, emit, refuse, refuseErasedId, unchanged, type DecisionContext } from '../../../core/index.js';
import { refuseIfPersonaMissing, type PersonaFacts } from '../../persona/facts.js';
import type { ConversationDecision } from '../events.js';
import type {
  CreateConversationInput,
  EquipConversationInput,
  RenameConversationInput,
  TagConversationInput,
} from '../inputs.js';
import { CONVERSATION_LIMITS } from '../limits.js';
import type { ConversationRecord } from '../state.js';

export function createConversation(
  { tags, ...fields }: CreateConversationInput,
  context: DecisionContext<PersonaFacts>,
): ConversationDecision {
  const refusal = refuseIfPersonaMissing(fields.persona ? [fields.persona] : [], context);
  if (refusal) return refusal;
  return emit({ name: 'created', data: { owner: context.caller, ...fields, tags: [...new Set(tags)] } });
}

/** Decides `create` for a conversation that exists. It is a duplicate if it differs in no more than title and tags. */
export function createExistingConversation(
  conversation: ConversationRecord,
  input: CreateConversationInput,
  { caller }: DecisionContext,
): ConversationDecision {
  if (conversation.erasure) return refuseErasedId(conversation.id);

  const isDuplicate =
    conversation.mode === input.mode &&
    conversation.pool === input.pool &&
    conversation.owner === caller &&
    conversation.persona === (input.persona ?? null) &&
    equipConversation(conversation, input) === unchanged;
  if (isDuplicate) return unchanged;
  return refuse('exists', `There already is another conversation ${conversation.id}; use another id`);
}

/** Sets the capabilities that other agents find the conversation by, and the permissions that its tools have. */
export function equipConversation(
  conversation: ConversationRecord,
  input: EquipConversationInput,
): ConversationDecision {
  const before = { capabilities: conversation.capabilities, permissions: conversation.permissions };
  const after = {
    capabilities: input.capabilities ?? before.capabilities,
    permissions: input.permissions ?? before.permissions,
  };
  return canonicalJson(after) === canonicalJson(before) ? unchanged : emit({ name: 'equipped', data: after });
}

export function renameConversation(
  conversation: ConversationRecord,
  { title }: RenameConversationInput,
): ConversationDecision {
  return conversation.title === title ? unchanged : emit({ name: 'renamed', data: { title } });
}

export function tagConversation(
  conversation: ConversationRecord,
  { add, remove }: TagConversationInput,
): ConversationDecision {
  const keptTags = conversation.tags.filter((tag) => !remove.includes(tag));
  const tags = [...new Set([...keptTags, ...add])];
  if (tags.length > CONVERSATION_LIMITS.tags) {
    const detail = `add would give ${conversation.id} more than ${CONVERSATION_LIMITS.tags} tags`;
    return refuse('too_many_tags', detail, 'validation');
  }
  return canonicalJson(tags) === canonicalJson(conversation.tags)
    ? unchanged
    : emit({ name: 'tagged', data: { tags } });
}

export function archiveConversation({ archived }: ConversationRecord): ConversationDecision {
  return archived ? unchanged : emit({ name: 'archived', data: { archived: true } });
}

export function unarchiveConversation({ archived }: ConversationRecord): ConversationDecision {
  return archived ? emit({ name: 'archived', data: { archived: false } }) : unchanged;
}

/** The tombstone keeps the model tokens used today and this hour, so that a delete gives none back to the owner. */
export function deleteConversation({ owner, today, thisHour }: ConversationRecord): ConversationDecision {
  return emit({ name: 'deleted', data: { owner, ...today, thisHour } });
}
