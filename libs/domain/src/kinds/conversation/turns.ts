import type { z } from 'zod';
import { mayHaveOwner, withSuffix } from '../agent/ownership.js';
import { canonical } from '../../core/input.js';
import {
  emit,
  refuse,
  unchanged,
  type Context,
  type Decision,
  type Expiry,
  type Refusal,
  type Watch,
} from '../../core/kind.js';
import { WORKERS_HELD } from '../system/kind.js';
import { isAsking, judge, result } from './calls.js';
import type { ConversationChange } from './events.js';
import { rateWarning, tokensLeft, type ConversationFacts } from './facts.js';
import type { FailureReason } from './failures.js';
import {
  CONVERSATION_LIMITS as MOST,
  type Claim,
  type Discover,
  type Finish,
  type Held,
  type Result,
} from './inputs.js';
import { sanitise } from './letters.js';
import { whyCut } from './messages.js';
import { withSpent, type ConversationRecord, type OpenTurn } from './state.js';

/** A turn is kept this long for the worker that has the conversation's agent. After that, any worker takes both over. */
const AFFINITY_MS = 2000;
/** A turn that has outlived this many workers may be what kills them. */
const MAX_LOST = 3;
/** The replica that stored a letter delivers it at once. After this long, any does. */
const REDELIVER_MS = 3000;

type Outcome = Decision<ConversationChange>;

export function claim(conversation: ConversationRecord, input: z.output<typeof Claim>, now: Context): Outcome {
  const { id, queue, lease, pool } = conversation;
  const facts = now.facts as ConversationFacts;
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
  if (budget && budget.left <= 0)
    return fail(conversation, open, 'budget', 'MESSAGE_PROCESSING_FAILED', budget.refusal.detail);
  const { worker, ttlMs } = input;
  // The id may also have been taken just after the last claim, which must not end this conversation for good.
  const unmade = conversation.lastTurn?.error?.reason === 'CREATION_FAILED';
  const agent =
    isTaken || unmade ? withSuffix(input.agent, now.nowMs.toString(36)) : (conversation.agent ?? input.agent);
  const terms = {
    ttlMs,
    via: now.via,
    settingsRevision: facts.budget?.settings.revision ?? 0,
    tokensLeft: budget?.left,
    warning: rateWarning(conversation, facts),
  };
  const attempt = open.attempt + (open.resumes ? 0 : 1);
  return emit({ name: 'claimed', data: { turn: open.turn, attempt, worker, agent, ...terms } }, open);
}

export function hold(conversation: ConversationRecord, { lease }: z.output<typeof Held>): Outcome {
  return heldBy(conversation, lease) ? unchanged : lost(conversation);
}

export function finish(conversation: ConversationRecord, input: z.output<typeof Finish>, now: Context): Outcome {
  const { written, calls, ...report } = input;
  if (conversation.finished === input.lease) return unchanged;
  const open = heldBy(conversation, input.lease);
  if (!open || !conversation.lease) return lost(conversation);
  const { draft, settings } = (now.facts ?? {}) as ConversationFacts;
  const drafted = draft?.text ?? '';
  if (written !== undefined && drafted.length !== written)
    return refuse(
      'draft_incomplete',
      `The stream buffer has ${drafted.length} of ${written} characters; write them again`,
    );
  const data = {
    ...{ turn: open.turn, attempt: open.attempt, index: conversation.messageCount, trigger: 'report', ...report },
    text: (written ? drafted : report.text) || undefined,
    durationMs: report.durationMs ?? Math.max(0, now.nowMs - Date.parse(conversation.lease.at)),
  };
  const { turn, index, text, lease, inputTokens, outputTokens, durationMs, finishReason, providerData } = data;
  if (calls && settings && report.outcome === 'completed') {
    const step = { turn, index, text, lease, inputTokens, outputTokens, durationMs, finishReason, providerData };
    if ((open.spent?.steps ?? 0) < MOST.steps)
      return emit(
        { name: 'called', data: { ...step, calls: judge(conversation, calls, settings) } },
        conversation.lease,
      );
    const message = `The model asked for tools ${MOST.steps} times in this turn, which is the limit. Send a message to go on`;
    Object.assign(data, { outcome: 'interrupted', error: { reason: 'MESSAGE_PROCESSING_FAILED', message } });
  }
  const asked = conversation.senders.some((sender) => sender.turn === turn && !sender.answers);
  const cut = whyCut(finishReason);
  const isAnswered = asked && data.outcome === 'completed' && typeof text === 'string';
  const answer = isAnswered ? sanitise(cut ? `[${cut}] ${text}` : text) : undefined;
  return emit({ name: 'ended', data: withSpent(open, { ...data, answer }) }, conversation.lease);
}

export function giveResult(conversation: ConversationRecord, input: z.output<typeof Result>): Outcome {
  return heldBy(conversation, input.lease) ? result(conversation, input) : lost(conversation);
}

export function discover(conversation: ConversationRecord, { lease, mcpTools }: z.output<typeof Discover>): Outcome {
  if (!heldBy(conversation, lease)) return lost(conversation);
  if (canonical(mcpTools) === canonical(conversation.mcpTools)) return unchanged;
  return emit({ name: 'discovered', data: { mcpTools } }, conversation.lease);
}

export function release(conversation: ConversationRecord, { lease }: z.output<typeof Held>): Outcome {
  const open = heldBy(conversation, lease);
  if (!open) return lost(conversation);
  return emit({ name: 'requeued', data: { turn: open.turn, trigger: 'report' } }, conversation.lease);
}

export function watch({ lease, erasure, updatedAt, outbox: [letter] }: ConversationRecord): Watch {
  return {
    dueMs: erasure === 'owed' ? Date.parse(updatedAt) : letter ? Date.parse(letter.at) + REDELIVER_MS : null,
    lease: lease && { id: lease.id, ttlMs: lease.ttlMs, via: lease.via },
  };
}

export function expire(conversation: ConversationRecord, { lease, restore, erased }: Expiry): Outcome {
  if (erased) return conversation.erasure === 'owed' ? emit({ name: 'erased', data: {} }) : unchanged;
  const open = heldBy(conversation, lease);
  if (!open) return unchanged;
  if (!restore && open.lost + 1 >= MAX_LOST) {
    const message = `${MAX_LOST} workers fell silent while they answered this message. You can retry it`;
    return fail(conversation, open, 'lease_expired', 'COMMUNICATION_FAILED', message);
  }
  const data = { turn: open.turn, trigger: restore ? 'restored' : 'lease_expired' };
  return emit({ name: 'requeued', data }, restore ?? conversation.lease);
}

function fail(
  { messageCount: index, lease }: ConversationRecord,
  open: OpenTurn,
  trigger: string,
  reason: FailureReason,
  message: string,
): Outcome {
  const report = withSpent(open, {
    turn: open.turn,
    attempt: open.attempt,
    inputTokens: 0,
    outputTokens: 0,
    durationMs: 0,
  });
  const data = { ...report, outcome: 'failed', error: { reason, message }, index, trigger } as const;
  return emit({ name: 'ended', data: trigger === 'budget' ? { ...data, keepsMessage: true } : data }, lease ?? open);
}

function heldBy({ lease, queue }: ConversationRecord, id: string | undefined): OpenTurn | undefined {
  return lease && lease.id === id ? queue[0] : undefined;
}

function lost({ id }: ConversationRecord): Refusal {
  return refuse('lease_lost', `That lease holds no turn of ${id}; stop its work`);
}
