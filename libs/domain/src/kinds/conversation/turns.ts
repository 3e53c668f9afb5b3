import type { z } from 'zod';
import { canonical, emit, refuse, unchanged, type Context, type Decision } from '../../core/index.js';
import { mayHaveOwner, withSuffix } from '../agent/ownership.js';
import type { AgentRecord } from '../agent/state.js';
import type { SettingsSummary } from '../settings/kind.js';
import { WORKERS_HELD } from '../system/facts.js';
import { rateWarning, tokensLeft, type Budgeted } from './budget.js';
import { judge } from './calls.js';
import type { ConversationChange } from './events.js';
import type { Drafted } from './facts.js';
import { CONVERSATION_LIMITS, type Claim, type Discover, type Finish } from './inputs.js';
import { failedTurn, turnLease } from './lease.js';
import { whyCut } from './messages.js';
import { sanitise } from './sanitise.js';
import { isAsking, leaseAgeMs, withSpent, type ConversationRecord, type ReplyingConversation } from './state.js';

/** A turn is kept this long for the worker that has the conversation's agent. After that, any worker takes both over. */
const AFFINITY_MS = 2000;

type Outcome = Decision<ConversationChange>;

type ClaimFacts = Budgeted & { workersHeld: boolean; agent: AgentRecord | undefined };
type FinishFacts = Drafted & { settings: SettingsSummary | undefined };

export function claim(
  conversation: ConversationRecord,
  input: z.output<typeof Claim>,
  now: Context<ClaimFacts>,
): Outcome {
  const { id, queue, lease, pool } = conversation;
  const { facts } = now;
  const [open] = queue;
  if (pool !== input.pool) return refuse('other_pool', `${id} is for the pool ${pool}`);
  if (!open || lease || isAsking(conversation)) return refuse('no_work', `${id} has no turn that waits`);
  if (facts.workersHeld) return WORKERS_HELD;
  // An agent that had the id before the conversation existed stays its own, and has no say over the turn.
  const isTaken = facts.agent !== undefined && mayHaveOwner(facts.agent.id) && facts.agent.conversation !== id;
  const held = facts.agent?.lease && !isTaken ? facts.agent : undefined;
  if (held?.state === 'paused') return refuse('agent_paused', `The agent ${held.id} is paused`);
  const elsewhere = held && conversation.worker !== null && conversation.worker !== input.worker;
  if (elsewhere && now.nowMs - Date.parse(conversation.freeSince) < AFFINITY_MS)
    return refuse('agent_elsewhere', `Another worker has the agent ${held.id}`);
  const budget = tokensLeft(conversation, facts);
  if (budget && budget.left <= 0) {
    const error = { reason: 'MESSAGE_PROCESSING_FAILED', message: budget.refusal.detail } as const;
    return emit(failedTurn(conversation, open, 'budget', error), open);
  }
  const { worker, ttlMs } = input;
  // The id may also have been taken just after the last claim, which must not end this conversation for good.
  const unmade = conversation.lastTurn?.error?.reason === 'CREATION_FAILED';
  const agent =
    isTaken || unmade ? withSuffix(input.agent, now.nowMs.toString(36)) : (conversation.agent ?? input.agent);
  const terms = {
    ttlMs,
    via: now.via,
    settingsRevision: facts.budget.settings.revision,
    tokensLeft: budget?.left,
    warning: rateWarning(conversation, facts),
  };
  const attempt = open.attempt + (open.resumes ? 0 : 1);
  return emit({ name: 'claimed', data: { turn: open.turn, attempt, worker, agent, ...terms } }, open);
}

export function finish(
  conversation: ConversationRecord,
  input: z.output<typeof Finish>,
  now: Context<FinishFacts>,
): Outcome {
  const { written, calls, ...report } = input;
  if (conversation.finished === input.lease) return unchanged;
  if (!turnLease.isHeldBy(conversation, input.lease)) return turnLease.lost(conversation);
  const [open] = conversation.queue;
  const { draft, settings } = now.facts;
  const drafted = draft?.text ?? '';
  if (written !== undefined && drafted.length !== written)
    return refuse(
      'draft_incomplete',
      `The stream buffer has ${drafted.length} of ${written} characters; write them again`,
    );
  const data = {
    turn: open.turn,
    attempt: open.attempt,
    index: conversation.messageCount,
    trigger: 'report',
    ...report,
    text: (written ? drafted : report.text) || undefined,
    durationMs: report.durationMs ?? leaseAgeMs(conversation, now.nowMs),
  };
  const { turn, index, text, lease, inputTokens, outputTokens, durationMs, finishReason, providerData } = data;
  if (calls && settings && report.outcome === 'completed') {
    const step = { turn, index, text, lease, inputTokens, outputTokens, durationMs, finishReason, providerData };
    if ((open.spent?.steps ?? 0) < CONVERSATION_LIMITS.steps)
      return emit(
        { name: 'called', data: { ...step, calls: judge(conversation, calls, settings) } },
        conversation.lease,
      );
    const message = `The model asked for tools ${CONVERSATION_LIMITS.steps} times in this turn, which is the limit. Send a message to go on`;
    Object.assign(data, { outcome: 'interrupted', error: { reason: 'MESSAGE_PROCESSING_FAILED', message } });
  }
  const asked = conversation.senders.some((sender) => sender.turn === turn && !sender.answers);
  const cut = whyCut(finishReason);
  const isAnswered = asked && data.outcome === 'completed' && typeof text === 'string';
  const answer = isAnswered ? sanitise(cut ? `[${cut}] ${text}` : text) : undefined;
  return emit({ name: 'ended', data: withSpent(open, { ...data, answer }) }, conversation.lease);
}

export function discover(
  conversation: ReplyingConversation,
  { mcpTools }: Pick<z.output<typeof Discover>, 'mcpTools'>,
): Outcome {
  if (canonical(mcpTools) === canonical(conversation.mcpTools)) return unchanged;
  return emit({ name: 'discovered', data: { mcpTools } }, conversation.lease);
}
