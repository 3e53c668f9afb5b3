// The decisions of the agent command `register`, for a new agent and for an agent that exists already.
import {
  canonicalJson,
  emit,
  quote,
  refuse,
  refuseErasedId,
  mayAccessAllOwners,
  unchanged,
  type DecisionContext,
} from '../../core/index.js';
import { AgentProfile, type AgentDecision } from './events.js';
import type { ServedConversation } from './facts.js';
import { conversationClaimedBy, RUNNER_AGENT_NAME } from './ownership.js';
import type { AgentRecord } from './state.js';
import { isAtRest } from './states.js';

/** Registers a new agent. Only a worker or an admin may register a conversation's agent. */
export function register(
  profile: AgentProfile,
  { id, role, facts }: DecisionContext<{ servedConversation: ServedConversation }>,
): AgentDecision {
  const conversation = facts.servedConversation;
  const isForConversation = conversation !== undefined || conversationClaimedBy(id, profile) !== undefined;
  // A worker registers whichever agent a run names, and any operator may start a run. So an agent for runs is refused
  // even from a worker, or an operator could use a run to take the id of another owner's conversation's agent.
  const mayServeConversation = mayAccessAllOwners(role) && profile.name !== RUNNER_AGENT_NAME;
  if (isForConversation && !mayServeConversation) {
    const detail = `${id} would be a conversation's agent, which only that conversation's worker registers; use another id`;
    return refuse('id_reserved', detail, 'forbidden');
  }

  const ownership = conversation && { conversation: conversation.id, owner: conversation.owner };
  return emit({ name: 'registered', data: { ...profile, ...ownership } });
}

/** Replaces an existing agent's profile. If the agent is retired, this also brings it back. */
export function reregister(
  agent: AgentRecord,
  profile: AgentProfile,
  { caller, role }: DecisionContext,
): AgentDecision {
  const { id } = agent;
  // Access control may have admitted the caller before the agent existed, when there was no owner to check.
  const hasOtherOwner = agent.owner !== undefined && agent.owner !== caller;
  if (hasOtherOwner && !mayAccessAllOwners(role)) {
    return refuse('UNAUTHORIZED', `The agent ${id} has another owner than ${quote(caller)}`, 'forbidden');
  }
  if (agent.erasure) return refuseErasedId(id);
  if (profile.name !== agent.name) {
    return refuse('name_fixed', `${id} has the name ${quote(agent.name)}, which never changes; use another id`);
  }
  const conversation = conversationClaimedBy(id, profile);
  if (conversation !== undefined && conversation !== agent.conversation) {
    return refuse('id_taken', `${id} is not the agent of the conversation ${quote(conversation)}; use another id`);
  }
  if (profile.version !== agent.version && !isAtRest(agent.state)) {
    const detail = `${id} is ${agent.state}; its version changes only while it is unknown, stopped or failed`;
    return refuse('version_in_use', detail);
  }

  if (!agent.retired && hasSameProfile(agent, profile)) return unchanged;

  // A retired agent offers no capabilities, so bringing the agent back counts as a change of them.
  const hasNewCapabilities = agent.retired || canonicalJson(agent.capabilities) !== canonicalJson(profile.capabilities);
  return emit({ name: 'reregistered', data: { ...profile, ...(hasNewCapabilities && { capabilitiesChanged: true }) } });
}

function hasSameProfile(agent: AgentRecord, profile: AgentProfile): boolean {
  // Parsing drops the fields of the agent's state that are not part of a profile.
  return canonicalJson(AgentProfile.parse(agent)) === canonicalJson(profile);
}
