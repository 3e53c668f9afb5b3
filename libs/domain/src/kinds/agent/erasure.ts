import { defineFact, emit, loadAllExisting, refuse } from '../../core/index.js';
import type { DecisionContext, Erasure, FactRequest } from '../../core/index.js';
import { CONVERSATION } from '../conversation/state.js';
import type { AgentDecision } from './events.js';
import { RUNNER_AGENT_NAME } from './ownership.js';
import type { AgentRecord } from './state.js';

export const agentErasure: Erasure<AgentRecord> = {
  tombstone: 'deleted',
  statusOf: ({ erasure }) => erasure ?? null,
  isHiddenByView: true,
  retention: {
    verb: 'delete',
    finishedAt: ({ retired, name, updatedAt }) => (retired && name !== RUNNER_AGENT_NAME ? updatedAt : null),
  },
};

/** A conversation's next turn brings its retired agent back, which a deleted id would prevent. */
export const hasLivingConversation = defineFact(async ({ state }: FactRequest<AgentRecord, unknown>, reader) => {
  if (state.conversation === undefined) return false;
  const [conversation] = await loadAllExisting(reader, CONVERSATION, [state.conversation]);
  return !conversation?.erasure;
});

export function deleteAgent(
  { id, name, retired, conversation, owner }: AgentRecord,
  _input: unknown,
  { facts }: DecisionContext<{ hasLivingConversation: boolean }>,
): AgentDecision {
  if (!retired) return refuse('not_finished', `${id} is not retired; retire it before you delete it`);
  if (name === RUNNER_AGENT_NAME) {
    return refuse('not_finished', `${id} can't be deleted, because workers need its id for its blueprint's next run`);
  }
  if (facts.hasLivingConversation) {
    return refuse('not_finished', `${id} is the agent of a conversation; delete that conversation first`);
  }
  return emit({ name: 'deleted', data: { conversation, owner } });
}
