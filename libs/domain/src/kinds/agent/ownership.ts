import { idFrom } from '../../core/index.js';
import type { Profile } from './events.js';

/** The name under which a worker registers a conversation's agent. */
export const CONVERSATION_AGENT_NAME = 'conversation';

/** The name of an agent that has no process of its own, and that a worker holds while it has its runs. */
export const RUNNER = 'blueprint-runner';

const ID_PREFIX = 'conversation-';
/** An id is cut to this length to make room for a suffix. */
const STEM_CHARS = 111;

/** The id that a conversation's agent has, unless another agent had it first. */
export function agentIdOf(conversation: string, hash: (text: string) => string): string {
  const id = ID_PREFIX + conversation;
  return idFrom(id, hash) === id ? id : withSuffix(id, hash(id).slice(0, 16));
}

export function withSuffix(agentId: string, suffix: string): string {
  return `${agentId.slice(0, STEM_CHARS)}-${suffix}`;
}

/** Only an agent with such an id can be a conversation's, so no other agent needs its owner looked up. */
export function mayHaveOwner(agentId: string): boolean {
  return agentId.startsWith(ID_PREFIX);
}

/** The conversation whose agent a profile claims to be, by its name and its label. */
export function conversationNamedBy(agentId: string, profile: Pick<Profile, 'name' | 'labels'>): string | undefined {
  return mayHaveOwner(agentId) && profile.name === CONVERSATION_AGENT_NAME ? profile.labels.conversation : undefined;
}

/** The conversation that a new agent would belong to, if that conversation exists. */
export function conversationWantedBy(agentId: string, profile: Profile): string | undefined {
  if (!mayHaveOwner(agentId)) return undefined;
  return conversationNamedBy(agentId, profile) ?? agentId.slice(ID_PREFIX.length);
}

/** The conversation that a registered agent belongs to. Early registrations say so only by their name and label. */
export function conversationOf(
  agentId: string,
  registered: Profile & { conversation?: string | undefined },
): string | undefined {
  return registered.conversation ?? conversationNamedBy(agentId, registered);
}
