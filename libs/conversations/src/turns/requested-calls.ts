// Checks the tool calls that a model asks for in a reply, and prepares them to be stored. They run under a later claim.
import { toValidName, CONVERSATION_LIMITS, sliceText, jsonBytes, type Message } from '@wakeline/domain';
import type { ToolCall } from '@wakeline/models';
import { AgentError } from '@wakeline/worker';
import type { Tool } from '../tools/tool.js';
import type { TurnReport } from './turn-report.js';

/** The input of a truncated call can be as long as a whole reply, so only its beginning is stored. */
const MAX_TRUNCATED_INPUT_CHARS = 1024;
/** How often in one try of a turn the model is told that its call was truncated, and may make a shorter call. */
const MAX_TRUNCATED_CALLS = 2;

/**
 * Converts a reply's tool calls to the form that the command `finish` takes, each with the permission that its tool
 * needs. Calls past the limit are dropped, so in its next prompt the model sees only the calls that were kept.
 */
export function toReportedCalls(calls: readonly ToolCall[], tools: readonly Tool[]): TurnReport['calls'] {
  const { calls: maxCalls, callBytes: maxBytes } = CONVERSATION_LIMITS;
  const reportedCalls = calls.slice(0, maxCalls).map(({ toolName, input, isTruncated }) => ({
    tool: toValidName(toolName),
    input: isTruncated ? sliceText(input, 0, MAX_TRUNCATED_INPUT_CHARS) : input.trim() || '{}',
    permission: tools.find(({ name }) => name === toolName)?.permission,
    cut: isTruncated || undefined,
  }));

  if (jsonBytes(reportedCalls) > maxBytes) {
    throw new AgentError('MESSAGE_PROCESSING_FAILED', `The model's tool calls are over ${maxBytes / 1024} KiB`);
  }
  return reportedCalls.length > 0 ? reportedCalls : undefined;
}

/**
 * Stops a model that keeps making calls that the limit of tokens truncates, because each costs a reply of full length.
 */
export function assertFewTruncatedCalls(calls: readonly ToolCall[], history: readonly Message[], turn: number): void {
  if (!calls.some(({ isTruncated }) => isTruncated)) return;

  // A turn that failed and was retried has an error message. The count starts again after that message.
  const turnMessages = history.filter((message) => message.turn === turn);
  const messagesOfThisTry = turnMessages.slice(turnMessages.findLastIndex(({ role }) => role === 'error') + 1);
  const truncatedReplies = messagesOfThisTry.filter(({ finishReason }) => finishReason === 'length');
  if (truncatedReplies.length < MAX_TRUNCATED_CALLS) return;

  throw new AgentError(
    'MESSAGE_PROCESSING_FAILED',
    `The model's tool call was cut off at the reply's limit of tokens ${MAX_TRUNCATED_CALLS + 1} times. Raise maxOutputTokens, or ask for less`,
  );
}
