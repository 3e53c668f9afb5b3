import { emit, refuse, type Context, type Refusal } from '../../../core/index.js';
import { mayHaveOwner, withSuffix } from '../../agent/ownership.js';
import type { AgentRecord } from '../../agent/state.js';
import { WORKERS_HELD } from '../../system/facts.js';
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
  context: Context<ClaimFacts>,
): ConversationDecision {
  const { id, queue, lease, pool } = conversation;
  const { facts } = context;
  const [openTurn] = queue;
  if (pool !== input.pool) return refuse('other_pool', `${id} is for the pool ${pool}`);
  if (!openTurn || lease || isAwaitingApproval(conversation)) return refuse('no_work', `${id} has no turn that waits`);
  if (facts.workersHeld) return WORKERS_HELD;

  const agentRefusal = refuseIfAgentUnavailable(conversation, input.worker, context);
  if (agentRefusal) return agentRefusal;

  const budgetRefusal = refuseIfBudgetSpent(conversation, facts);
  if (budgetRefusal) {
    const error = { reason: 'MESSAGE_PROCESSING_FAILED', message: budgetRefusal.detail } as const;
    return emit(buildTurnFailure(conversation, openTurn, 'budget', error), openTurn);
  }

  const data = {
    turn: openTurn.turn,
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
  { facts: { agent }, nowMs }: Context<ClaimFacts>,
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
  { facts, nowMs }: Context<ClaimFacts>,
): string {
  const isIdTaken = facts.agent !== undefined && isUnrelatedAgent(facts.agent, conversation);
  // The id may also have been taken just after the last claim, which must not end this conversation for good.
  const hasRegistrationFailed = conversation.lastTurn?.error?.reason === 'CREATION_FAILED';
  if (isIdTaken || hasRegistrationFailed) return withSuffix(proposedId, nowMs.toString(36));
  return conversation.agent ?? proposedId;
}

/** An agent that had the id before the conversation existed is not the conversation's, and can't hold up its turns. */
function isUnrelatedAgent(agent: AgentRecord, conversation: ConversationRecord): boolean {
  return mayHaveOwner(agent.id) && agent.conversation !== conversation.id;
}
