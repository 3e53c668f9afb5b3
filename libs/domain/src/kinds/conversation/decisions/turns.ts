// The decisions by which a user opens and ends a conversation's turns: send, abort and retry. A turn is one message to
// the model and all that the model does to answer it. It is named by the index of that message.
import { emit, refuse, unchanged, type Context, type Decision, type Refusal } from '../../../core/index.js';
import { refuseIfBudgetSpent, type BudgetFacts } from '../budget.js';
import type { ConversationChange, ConversationDecision, TurnEnding } from '../events.js';
import type { DraftFacts } from '../facts.js';
import type { AbortTurnInput, RetryTurnInput, SendMessageInput } from '../inputs.js';
import { CONVERSATION_LIMITS } from '../limits.js';
import { estimateTokens } from '../messages.js';
import { addEarlierUsage, leaseAgeMs, stateOf, type ConversationRecord } from '../state.js';
import { titleFrom } from '../title.js';

/** Stores a user's message, which opens a turn. `whenBusy` says what to do if other turns are open. */
export function sendMessage(
  conversation: ConversationRecord,
  { whenBusy, ...message }: SendMessageInput,
  context: Context<BudgetFacts & DraftFacts>,
): Decision<Extract<ConversationChange, { name: 'sent' }>> {
  const { id, queue, messageCount } = conversation;
  if (queue.length > 0 && whenBusy === 'reject') return refuse('busy', `${id} is still answering an earlier message`);

  const abortedTurn = whenBusy === 'interrupt' ? buildAbortEnding(conversation, { all: true }, context) : undefined;
  const openTurnCount = abortedTurn ? 0 : queue.length;
  const refusal = refuseIfTurnCannotOpen(conversation, openTurnCount, context.facts);
  if (refusal) return refusal;

  // The aborted turn's partial reply, if it has one, becomes the message before this one.
  const index = abortedTurn?.text ? messageCount + 1 : messageCount;
  const newTitle = conversation.title === null ? titleFrom(message.text) : undefined;
  return emit({ name: 'sent', data: { index, ...message, title: newTitle, interrupts: abortedTurn } });
}

export function abortTurn(
  conversation: ConversationRecord,
  input: AbortTurnInput,
  context: Context<DraftFacts>,
): ConversationDecision {
  const [firstTurn] = conversation.queue;
  if (input.turn !== undefined && input.turn !== firstTurn?.turn) return unchanged;

  const ending = buildAbortEnding(conversation, input, context);
  return ending ? emit({ name: 'ended', data: { ...ending, trigger: 'abort' } }, firstTurn) : unchanged;
}

/**
 * The ending that aborts the first open turn, or with `all` every open turn. Returns nothing if no turn is open. An
 * abort needs nothing from the worker, which may be hung or gone: the reply so far comes from the draft store.
 */
function buildAbortEnding(
  conversation: ConversationRecord,
  { all }: Pick<AbortTurnInput, 'all'>,
  { facts, nowMs }: Context<DraftFacts>,
): TurnEnding | undefined {
  const { queue, lease, messageCount } = conversation;
  const [firstTurn, ...queuedTurns] = queue;
  if (!firstTurn) return undefined;

  const { text = '', call: modelCall } = facts.draft ?? {};
  return addEarlierUsage<TurnEnding>(firstTurn, {
    turn: firstTurn.turn,
    attempt: firstTurn.attempt,
    outcome: 'aborted',
    index: messageCount,
    text: text || undefined,
    inputTokens: 0,
    // If the worker has begun to stream, the draft has the provider, the model and the real input tokens.
    ...modelCall,
    outputTokens: estimateTokens(text),
    estimated: lease ? true : undefined,
    durationMs: leaseAgeMs(conversation, nowMs),
    skipped: all && queuedTurns.length > 0 ? queuedTurns.map(({ turn }) => turn) : undefined,
  });
}

/** Opens a turn again that did not complete: the turn that the input names, or else the latest such turn. */
export function retryTurn(
  conversation: ConversationRecord,
  input: RetryTurnInput,
  { facts }: Context<BudgetFacts>,
): ConversationDecision {
  const { id, retriable, queue } = conversation;
  const turn = input.turn ?? retriable.at(-1);
  const isOpen = queue.some((openTurn) => openTurn.turn === turn);
  if (isOpen) return unchanged;

  if (turn === undefined || !retriable.includes(turn)) {
    const choices = retriable.length > 0 ? `only the turns ${retriable.join(', ')}` : 'no turn';
    return refuse('nothing_to_retry', `${id} has ${choices} to retry`);
  }
  return refuseIfTurnCannotOpen(conversation, queue.length, facts) ?? emit({ name: 'retried', data: { turn } });
}

function refuseIfTurnCannotOpen(
  conversation: ConversationRecord,
  openTurnCount: number,
  facts: BudgetFacts,
): Refusal | null {
  const { id } = conversation;
  if (stateOf(conversation) === 'importing') {
    return refuse('importing', `The import of ${id} has not finished; run it again`);
  }
  if (openTurnCount >= CONVERSATION_LIMITS.openTurns) {
    return refuse('queue_full', `${id} has ${CONVERSATION_LIMITS.openTurns} open turns; wait for one to end, or abort`);
  }
  return refuseIfBudgetSpent(conversation, facts);
}
