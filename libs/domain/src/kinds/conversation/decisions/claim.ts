import { emit, refuse, type DecisionContext, type Refusal } from '../../../core/index.js';
import { mayHaveOwner, agentIdWithSuffix } from '../../agent/ownership.js';
import type { AgentRecord } from '../../agent/state.js';
import { WORKERS_HELD_REFUSAL } from '../../system/facts.js';
import { rateLimitWarningOf, refuseIfBudgetSpent, tightestBudgetOf, type BudgetFacts } from '../budget.js';
import type { ConversationDecision } from '../events.js';
import { buildTurnFailure } from '../lease.js';
import { isAwaitingApproval, type ConversationRecord } from '../state.js';
import type { ClaimTurnInput } from '../worker-inputs.js';

/** A turn is reserved this long for the worker that has the conversation's agent. Then any worker takes both over. */
const WORKER_AFFINITY_MS = 2000;

interface ClaimFacts extends BudgetFacts {
  /** Whether all workers are on hold, as they are after a restore. */
  workersHeld: boolean;
  /** The registered agent that has the id of the conversation's agent, if there is one. */
  agent: AgentRecord | undefined;
}

/**
 * Decides a worker's claim on a conversation's first open turn. The event `claimed` grants the worker the lease, and
 * names the agent that answers. If a budget is spent, the claim fails the turn instead.
 */
export function claimTurn(
  conversation: ConversationRecord,
  input: ClaimTurnInput,
  context: DecisionContext<ClaimFacts>,
): ConversationDecision {
  const { id, queue, lease, pool } = conversation;
  const { facts } = context;
  const [openTurn] = queue;
  if (pool !== input.pool) return refuse('other_pool', `${id} is for the pool ${pool}`);
  if (!openTurn || lease || isAwaitingApproval(conversation)) return refuse('no_work', `${id} has no turn that waits`);
  if (facts.workersHeld) return WORKERS_HELD_REFUSAL;

  const agentRefusal = refuseIfAgentUnavailable(conversation, input.worker, context);
  if (agentRefusal) return agentRefusal;

  const budgetRefusal = refuseIfBudgetSpent(conversation, facts);
  if (budgetRefusal) {
    const error = { reason: 'MESSAGE_PROCESSING_FAILED', message: budgetRefusal.detail } as const;
    return emit(buildTurnFailure(conversation, openTurn, 'budget', error), openTurn);
  }

  const data = {
    turn: openTurn.turn,
    // A reply with tool calls ends the lease and sets `resumes`. The claim that follows it is not a new attempt.
    attempt: openTurn.resumes ? openTurn.attempt : openTurn.attempt + 1,
    worker: input.worker,
    agent: chooseAgentId(conversation, input.agent, context),
    ttlMs: input.ttlMs,
    via: context.via,
    settingsRevision: facts.budget.settings.revision,
    tokensLeft: tightestBudgetOf(conversation, facts)?.tokensLeft,
    warning: rateLimitWarningOf(conversation, facts),
  };
  return emit({ name: 'claimed', data }, openTurn);
}

/** Refuses a claim while the conversation's agent is paused, or while the turn is reserved for the agent's worker. */
function refuseIfAgentUnavailable(
  conversation: ConversationRecord,
  claimingWorker: string,
  { facts: { agent }, nowMs }: DecisionContext<ClaimFacts>,
): Refusal | null {
  if (!agent?.lease || isUnrelatedAgent(agent, conversation)) return null;
  if (agent.state === 'paused') return refuse('agent_paused', `The agent ${agent.id} is paused`);

  const isOnOtherWorker = conversation.worker !== null && conversation.worker !== claimingWorker;
  const waitedMs = nowMs - Date.parse(conversation.freeSince);
  if (isOnOtherWorker && waitedMs < WORKER_AFFINITY_MS) {
    return refuse('agent_elsewhere', `Another worker has the agent ${agent.id}`);
  }
  return null;
}

/** A conversation keeps its agent's id from turn to turn. It gets an id with a new suffix if that id is taken. */
function chooseAgentId(
  conversation: ConversationRecord,
  proposedId: string,
  { facts, nowMs }: DecisionContext<ClaimFacts>,
): string {
  const isIdTaken = facts.agent !== undefined && isUnrelatedAgent(facts.agent, conversation);
  // A worker registers the agent only after its claim. If another agent takes the id in between, the registration
  // fails the turn with `CREATION_FAILED`. The next turn gets a new id, so that it does not fail in the same way.
  const hasRegistrationFailed = conversation.lastTurn?.error?.reason === 'CREATION_FAILED';
  if (isIdTaken || hasRegistrationFailed) return agentIdWithSuffix(proposedId, nowMs.toString(36));
  return conversation.agent ?? proposedId;
}

/**
 * Whether somebody else's agent has the id that this conversation's agent would use. Such an agent must not hold up the
 * conversation's turns.
 *
 * Once a conversation exists, its agent's id is reserved, and a registration under that id records the conversation in
 * `agent.conversation`. So an agent that lacks this record was registered before the conversation existed, or belongs
 * to another conversation. Only an id that begins with `conversation-` ever gets the record, which is what
 * `mayHaveOwner` tests. An agent with any other id is taken to be the conversation's own.
 */
function isUnrelatedAgent(agent: AgentRecord, conversation: ConversationRecord): boolean {
  return mayHaveOwner(agent.id) && agent.conversation !== conversation.id;
}
