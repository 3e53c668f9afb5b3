import { CONVERSATION_LIMITS, sliceText, messageOf, type Message, type OpenToolCall } from '@wakeline/domain';
import { parseJsonObject } from '@wakeline/models';
import { withDeadline } from '@wakeline/sdk';
import type { Tool, ToolContext } from '../tools/tool.js';
import type { Toolbox } from '../tools/toolbox.js';

/** The second half of a surrogate pair at the start of a text, where a cut has split a character. */
const SECOND_HALF_OF_PAIR_AT_START = /^[\udc00-\udfff]/;
const OMISSION_MARKER = '\n[Some was left out]\n';

/**
 * Runs one tool call that a model asked for, and returns the output for the model to read, with secrets redacted.
 *
 * A call that is denied, fails or times out is the model's to deal with, so it is returned as a failed result. This
 * function throws only if the turn itself is aborted.
 */
export async function runToolCall(
  openCall: OpenToolCall,
  history: readonly Message[],
  toolbox: Toolbox,
  context: ToolContext,
): Promise<{ output: string; failed: boolean }> {
  const { settings } = toolbox;
  const { timeoutMs } = settings.file;
  const toOutput = (text: string): string => truncateMiddle(settings.readSecrets().redact(text));

  return withDeadline(timeoutMs, [context.signal], async (signal) => {
    try {
      const tool = findRunnableTool(openCall, toolbox);
      const input = findInput(openCall, history);
      const text = await tool.run(input, { ...context, signal });
      return { output: toOutput(text), failed: false };
    } catch (error) {
      context.signal.throwIfAborted();
      const timeoutNote = signal.aborted ? `It did not end within ${timeoutMs / 1000} s. ` : '';
      return { output: toOutput(timeoutNote + messageOf(error)), failed: true };
    }
  });
}

/** Returns the call's tool, or throws the reason why the call must not run. */
function findRunnableTool(openCall: OpenToolCall, toolbox: Toolbox): Tool {
  if (openCall.state !== 'allowed') throw new Error(openCall.why);

  // The call was allowed for one permission, so a tool of the same name that needs another permission must not run.
  const tools = toolbox.listTools();
  const tool = tools.find(({ name, permission }) => name === openCall.tool && permission === openCall.permission);
  if (!tool) throw new Error(`This worker has no tool ${openCall.tool}`);

  // `doubted` means that a worker that lost the turn may have begun the call.
  if (openCall.doubted && !tool.isIdempotent) {
    throw new Error('Its worker stopped, so this call may have run, wholly or in part. It was not run again');
  }
  return tool;
}

/** An open call has only the beginning of its input. The whole input is in the model's message. */
function findInput(openCall: OpenToolCall, history: readonly Message[]): Record<string, unknown> {
  const storedCalls = history.flatMap(({ calls = [] }) => calls);
  const storedCall = storedCalls.findLast(({ call }) => call === openCall.call);
  const input = parseJsonObject(storedCall?.input ?? '');
  if (!input) throw new Error('Its input must be a JSON object');
  return input;
}

function truncateMiddle(text: string): string {
  const maxChars = CONVERSATION_LIMITS.resultChars;
  if (text.length <= maxChars) return text;

  const charsAtEachEnd = Math.floor((maxChars - OMISSION_MARKER.length) / 2);
  const ending = text.slice(-charsAtEachEnd).replace(SECOND_HALF_OF_PAIR_AT_START, '');
  return sliceText(text, 0, charsAtEachEnd) + OMISSION_MARKER + ending;
}
