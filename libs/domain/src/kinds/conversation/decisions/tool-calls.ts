// The decisions about a conversation's tools: whether a model's tool calls may run, a person's approval or rejection
// of calls, and what a worker reports of calls' results and of MCP tools.
import { canonical, cutText, emit, refuse, unchanged, type Context } from '../../../core/index.js';
import type { SettingsSummary } from '../../settings/kind.js';
import { refuseIfBudgetSpent, type BudgetFacts } from '../budget.js';
import type { ConversationDecision, StoredToolCall } from '../events.js';
import { missingPermissionMessage } from '../fold-tool-calls.js';
import type { ReviewToolCallsInput } from '../inputs.js';
import { permissionsOfTurn, senderOfTurn, type ConversationRecord, type ReplyingConversation } from '../state.js';
import type { DiscoverToolsInput, RecordToolResultInput, RequestedToolCall } from '../worker-inputs.js';

const MAX_PREVIEW_CHARS = 1024;

/** For each permission, the pool's setting that lets its tools run without a person's approval. */
const AUTO_APPROVAL_SETTINGS = { read: 'autoRead', write: 'autoWrite', execute: 'autoExecute' } as const;

const TRUNCATED_CALL_MESSAGE =
  'This call was cut off, because your reply reached its limit of tokens, and it did not run. ' +
  'The same call would be cut off again: make shorter calls, or tell the user';

type Authorization = Pick<StoredToolCall, 'state' | 'why' | 'preview'>;

/** Gives each tool call in a model's reply an id, and decides whether it runs, waits for a person, or is denied. */
export function authorizeToolCalls(
  conversation: ReplyingConversation,
  requestedCalls: RequestedToolCall[],
  settings: SettingsSummary,
): StoredToolCall[] {
  return requestedCalls.map((requested, index) => {
    const { cut, ...storedFields } = requested;
    const callId = `call_${conversation.messageCount}_${index}`;
    return { call: callId, ...storedFields, ...authorizeToolCall(conversation, requested, settings) };
  });
}

/** The model is shown the `why` of a denied call. */
function authorizeToolCall(
  conversation: ReplyingConversation,
  { tool, input, permission, cut: isTruncated }: RequestedToolCall,
  settings: SettingsSummary,
): Authorization {
  if (isTruncated) return { state: 'denied', why: TRUNCATED_CALL_MESSAGE };
  // The worker names a permission for every tool that it knows.
  if (!permission) return { state: 'denied', why: `There is no tool ${tool}` };
  if (!conversation.permissions.includes(permission)) {
    return { state: 'denied', why: missingPermissionMessage(permission) };
  }

  const { turn } = conversation.queue[0];
  if (!permissionsOfTurn(conversation, turn).includes(permission)) {
    const senderId = senderOfTurn(conversation, turn)?.conversation;
    const why = `This turn answers ${senderId}, which lacks the permission ${permission}, and can't borrow it`;
    return { state: 'denied', why };
  }

  const isAutoApproved = permission === 'message' || settings[AUTO_APPROVAL_SETTINGS[permission]];
  return isAutoApproved ? { state: 'allowed' } : { state: 'asked', preview: previewOf(input) };
}

function previewOf(input: string): string {
  const truncationNote = input.length > MAX_PREVIEW_CHARS ? `… (${input.length} characters in all)` : '';
  return cutText(input, 0, MAX_PREVIEW_CHARS) + truncationNote;
}

export function approveToolCalls(
  conversation: ConversationRecord,
  input: ReviewToolCallsInput,
  { facts }: Context<BudgetFacts>,
): ConversationDecision {
  const decision = reviewToolCalls(conversation, input, { approved: true });
  if (decision.outcome !== 'emit') return decision;
  // With no tokens left, the turn would fail before the calls ran. The refusal leaves the calls waiting instead.
  return refuseIfBudgetSpent(conversation, facts) ?? decision;
}

export function rejectToolCalls(conversation: ConversationRecord, input: ReviewToolCallsInput): ConversationDecision {
  return reviewToolCalls(conversation, input, { approved: false });
}

/** Records a person's answer for the named calls, or for all waiting calls if the input names none. */
function reviewToolCalls(
  { id, calls, queue }: ConversationRecord,
  { call: namedIds, note }: ReviewToolCallsInput,
  { approved }: { approved: boolean },
): ConversationDecision {
  const unknownId = namedIds?.find((callId) => !calls.some(({ call }) => call === callId));
  if (unknownId) return refuse('not_asked', `${id} has no call ${unknownId} that waits for approval`);

  const selectedCalls = namedIds ? calls.filter(({ call }) => namedIds.includes(call)) : calls;
  const waitingIds = selectedCalls.filter(({ state }) => state === 'asked').map(({ call }) => call);
  if (waitingIds.length > 0) return emit({ name: 'decided', data: { calls: waitingIds, approved, note } }, queue[0]);

  const wantedState = approved ? 'allowed' : 'denied';
  const isDuplicate = namedIds !== undefined && selectedCalls.every(({ state }) => state === wantedState);
  return isDuplicate ? unchanged : refuse('not_asked', `${id} has no call that waits for approval`);
}

/** Records a call's result. Calls run in order, and each result is in the log before the next call begins. */
export function recordToolResult(
  conversation: ReplyingConversation,
  input: RecordToolResultInput,
): ConversationDecision {
  const { calls, queue, messageCount: index, lease } = conversation;
  const [firstCall] = calls;
  const isOpen = calls.some(({ call }) => call === input.call);
  if (!firstCall || !isOpen) return unchanged;
  if (firstCall.call !== input.call) return refuse('out_of_order', `The result of ${firstCall.call} comes first`);
  return emit({ name: 'returned', data: { turn: queue[0].turn, index, tool: firstCall.tool, ...input } }, lease);
}

/** Records the names of the tools that the worker found on MCP servers, by which other agents can find this agent. */
export function recordMcpTools(
  conversation: ReplyingConversation,
  { mcpTools }: DiscoverToolsInput,
): ConversationDecision {
  if (canonical(mcpTools) === canonical(conversation.mcpTools)) return unchanged;
  return emit({ name: 'discovered', data: { mcpTools } }, conversation.lease);
}
