import { fact, Id, loadAll, type Asker, type Reader } from '../../core/index.js';
import { CONVERSATION } from '../conversation/state.js';
import type { AgentProfile } from './events.js';
import { candidateConversationOf } from './ownership.js';
import { AGENT, type AgentRecord } from './state.js';

export type ServedConversation = { id: string; owner: string } | undefined;

/**
 * The fact that `register` needs for a new agent: the existing conversation that the agent would belong to, if any.
 * The id `conversation-<id>` is reserved for that conversation's agent.
 */
export const servedConversation = fact(
  async ({ id, state, input }: Asker<AgentRecord | undefined, AgentProfile>, reader): Promise<ServedConversation> => {
    const isRegistered = state !== undefined;
    if (isRegistered) return undefined;

    const conversationId = candidateConversationOf(id, input);
    if (conversationId === undefined || !Id.safeParse(conversationId).success) return undefined;
    const [conversation] = await loadAll(reader, CONVERSATION, [conversationId]);
    return conversation;
  },
  'state-optional',
);

/** Loads an agent for another kind's fact. Returns undefined if the agent is missing or quarantined. */
export async function readAgent(reader: Reader, id: string): Promise<AgentRecord | undefined> {
  const [agent] = await loadAll(reader, AGENT, [id]);
  return agent;
}
