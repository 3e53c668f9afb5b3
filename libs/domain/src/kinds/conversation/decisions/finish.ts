import { emit, refuse, unchanged, type DecisionContext } from '../../../core/index.js';
import type { SettingsSummary } from '../../settings/kind.js';
import { sanitiseAgentMessage } from '../agent-messages/sanitise.js';
import type { ConversationData, ConversationDecision } from '../events.js';
import type { DraftFacts } from '../facts.js';
import { turnLease } from '../lease.js';
import { CONVERSATION_LIMITS } from '../limits.js';
import { whyCut } from '../messages.js';
import { addEarlierUsage, leaseAgeMs, type ConversationRecord, type ReplyingConversation } from '../state.js';
import type { FinishTurnInput, RequestedToolCall } from '../worker-inputs.js';
import { authorizeToolCalls } from './tool-calls.js';

interface FinishFacts extends DraftFacts {
  /** The pool's settings. They are read only for a reply that has tool calls. */
  settings: SettingsSummary | undefined;
}

/** How one call of the model went, in the form that would end the turn. */
type ReplyReport = ConversationData<'ended'>;

/**
 * Decides a worker's report that the model has replied or failed. The report always ends the worker's lease. It ends
 * the turn too, unless the model asked for tools: the turn then continues under a new claim.
 */
export function finishTurn(
  conversation: ConversationRecord,
  input: FinishTurnInput,
  { facts, nowMs }: DecisionContext<FinishFacts>,
): ConversationDecision {
  // `finished` is the last lease that ended with this command.
  const isDuplicate = conversation.finished === input.lease;
  if (isDuplicate) return unchanged;
  if (!turnLease.isHeldBy(conversation, input.lease)) return turnLease.refuseFormerHolder(conversation);

  // A reply that is too long for one command is taken from the draft store, and the worker sends only its length.
  const { written: writtenChars, calls, ...reportedFields } = input;
  const draftText = facts.draft?.text ?? '';
  if (writtenChars !== undefined && draftText.length !== writtenChars) {
    const detail = `The draft store has ${draftText.length} of ${writtenChars} characters; write them again`;
    return refuse('draft_incomplete', detail);
  }
  const text = writtenChars ? draftText : input.text;

  const [openTurn] = conversation.queue;
  const report: ReplyReport = {
    turn: openTurn.turn,
    attempt: openTurn.attempt,
    index: conversation.messageCount,
    trigger: 'report',
    ...reportedFields,
    text: text || undefined,
    durationMs: input.durationMs ?? leaseAgeMs(conversation, nowMs),
  };

  if (calls && facts.settings && report.outcome === 'completed') {
    return recordToolCalls(conversation, report, calls, facts.settings);
  }
  return endTurn(conversation, report);
}

/** Stores a reply that asks for tools. If the model has asked too often in this turn, the turn ends instead. */
function recordToolCalls(
  conversation: ReplyingConversation,
  report: ReplyReport,
  requestedCalls: RequestedToolCall[],
  settings: SettingsSummary,
): ConversationDecision {
  const earlierSteps = conversation.queue[0].spent?.steps ?? 0;
  if (earlierSteps >= CONVERSATION_LIMITS.steps) {
    const message =
      `The model asked for tools ${CONVERSATION_LIMITS.steps} times in this turn, which is the limit. ` +
      'Send a message to continue';
    const error = { reason: 'MESSAGE_PROCESSING_FAILED', message };
    return endTurn(conversation, { ...report, outcome: 'interrupted', error });
  }

  const { turn, index, text, lease, inputTokens, outputTokens, durationMs, finishReason, providerData } = report;
  const calls = authorizeToolCalls(conversation, requestedCalls, settings);
  const data = { turn, index, text, lease, inputTokens, outputTokens, durationMs, finishReason, providerData, calls };
  return emit({ name: 'called', data }, conversation.lease);
}

function endTurn(conversation: ReplyingConversation, report: ReplyReport): ConversationDecision {
  const answer = answerForSender(conversation, report);
  const data = addEarlierUsage(conversation.queue[0], { ...report, answer });
  return emit({ name: 'ended', data }, conversation.lease);
}

/** If another agent's message opened the turn, the reply goes back to that agent, unless the message was an answer. */
function answerForSender({ senders }: ConversationRecord, report: ReplyReport): string | undefined {
  const { turn, outcome, text, finishReason } = report;
  const isAnswerExpected = senders.some((sender) => sender.turn === turn && !sender.answers);
  if (!isAnswerExpected || outcome !== 'completed' || typeof text !== 'string') return undefined;

  const truncationReason = whyCut(finishReason);
  return sanitiseAgentMessage(truncationReason ? `[${truncationReason}] ${text}` : text);
}
