import { fact, Id, loadAll, type Asker, type Reader } from '../../core/index.js';
import { CONVERSATION } from '../conversation/state.js';
import type { Profile } from './events.js';
import { conversationWantedBy } from './ownership.js';
import { AGENT, type AgentRecord } from './state.js';

export async function readAgent(reader: Reader, id: string): Promise<AgentRecord | undefined> {
  const [agent] = await loadAll(reader, AGENT, [id]);
  return agent;
}

export type ServedConversation = { id: string; owner: string } | undefined;

/** For a first registration: the conversation that the agent's id is kept for, if there is one. */
export const servedConversation = fact(
  async ({ id, state, input }: Asker<AgentRecord | undefined, Profile>, reader): Promise<ServedConversation> => {
    const wanted = state ? undefined : conversationWantedBy(id, input);
    if (wanted === undefined || !Id.safeParse(wanted).success) return undefined;
    const [served] = await loadAll(reader, CONVERSATION, [wanted]);
    return served;
  },
  'state-optional',
);
