// Workers register an agent for each conversation, with the id `conversation-<id>`. Such an agent is private to the
// conversation's owner. This file builds those ids, and works out which conversation an agent belongs to.
import { toValidId, MAX_ID_CHARS } from '../../core/index.js';
import type { AgentProfile } from './events.js';

/** The name under which a worker registers a conversation's agent. */
export const CONVERSATION_AGENT_NAME = 'conversation';

/** The name of an agent that has no process of its own. A worker holds such an agent while it executes its runs. */
export const RUNNER_AGENT_NAME = 'blueprint-runner';

const ID_PREFIX = 'conversation-';
const SUFFIX_CHARS = 16;
const MAX_CHARS_BEFORE_SUFFIX = MAX_ID_CHARS - '-'.length - SUFFIX_CHARS;

/** The id of a conversation's agent, unless another agent had that id first. An id that is too long ends in a hash. */
export function conversationAgentIdOf(conversationId: string, hash: (text: string) => string): string {
  const id = ID_PREFIX + conversationId;
  const isValidId = toValidId(id, hash) === id;
  return isValidId ? id : agentIdWithSuffix(id, hash(id).slice(0, SUFFIX_CHARS));
}

/** Appends a suffix of up to 16 characters, and truncates the id first if the result would be too long. */
export function agentIdWithSuffix(agentId: string, suffix: string): string {
  return `${agentId.slice(0, MAX_CHARS_BEFORE_SUFFIX)}-${suffix}`;
}

/** The id of a model call that a conversation makes. Such a call is private to the conversation's owner too. */
export function conversationCallIdOf(uniqueId: string): string {
  return ID_PREFIX + uniqueId;
}

/** Only an agent or a call whose id has the prefix can belong to a conversation, so no other needs looking up. */
export function mayHaveOwner(id: string): boolean {
  return id.startsWith(ID_PREFIX);
}

/**
 * The id of the conversation whose agent a profile claims to be, by the profile's name and its label `conversation`.
 */
export function conversationClaimedBy(
  agentId: string,
  profile: Pick<AgentProfile, 'name' | 'labels'>,
): string | undefined {
  return mayHaveOwner(agentId) && profile.name === CONVERSATION_AGENT_NAME ? profile.labels.conversation : undefined;
}

/** The id of the conversation that a new agent would belong to. That conversation may not exist. */
export function candidateConversationOf(agentId: string, profile: AgentProfile): string | undefined {
  if (!mayHaveOwner(agentId)) return undefined;
  return conversationClaimedBy(agentId, profile) ?? agentId.slice(ID_PREFIX.length);
}

/**
 * The id of the conversation that an agent belongs to, from the data of the agent's `registered` event.
 * Older events have no field `conversation`, and show the conversation only by their name and label.
 */
export function conversationOfAgent(
  agentId: string,
  registration: AgentProfile & { conversation?: string | undefined },
): string | undefined {
  return registration.conversation ?? conversationClaimedBy(agentId, registration);
}
