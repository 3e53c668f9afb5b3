import { asName, CONVERSATION_LIMITS as MOST, cutText, jsonBytes, messageOf } from '@wakeline/domain';
import type { Message, OpenCall } from '@wakeline/domain';
import { jsonObjectIn, type ToolCall } from '@wakeline/models';
import { withDeadline } from '@wakeline/sdk';
import { AgentError } from '@wakeline/worker';
import type { Tool, ToolContext } from '../tools/tool.js';
import type { Toolbox } from '../tools/toolbox.js';
import type { Report } from './report.js';

const CUT = '\n[Some was left out]\n';
/** The input of a call that was cut off can be as long as a whole reply, so only its beginning is kept. */
const CUT_INPUT_CHARS = 1024;
/** How often in one try of a turn the model is told that its call was cut off, and may make a shorter one. */
const MAX_CUT_CALLS = 2;

/** The calls of a model's reply, as `finish` takes them. Past the limit, the model sees that it made no more. */
export function callsFor(calls: readonly ToolCall[], tools: readonly Tool[]): Report['calls'] {
  const wanted = calls.slice(0, MOST.calls).map(({ toolName, input, cut }) => ({
    tool: asName(toolName),
    input: cut ? cutText(input, 0, CUT_INPUT_CHARS) : input.trim() || '{}',
    permission: tools.find(({ name }) => name === toolName)?.permission,
    cut: cut || undefined,
  }));
  if (jsonBytes(wanted) > MOST.callBytes)
    throw new AgentError('MESSAGE_PROCESSING_FAILED', `The model's tool calls are over ${MOST.callBytes / 1024} KiB`);
  return wanted.length > 0 ? wanted : undefined;
}

/** Each call that is cut off costs a reply of the greatest length, so a model that keeps making them is stopped. */
export function checkCutCalls(calls: readonly ToolCall[], history: readonly Message[], turn: number): void {
  if (!calls.some(({ cut }) => cut)) return;
  const own = history.filter((message) => message.turn === turn);
  const sinceRetry = own.slice(own.findLastIndex(({ role }) => role === 'error') + 1);
  if (sinceRetry.filter(({ finishReason }) => finishReason === 'length').length < MAX_CUT_CALLS) return;
  throw new AgentError(
    'MESSAGE_PROCESSING_FAILED',
    `The model's tool call was cut off at the reply's limit of tokens ${MAX_CUT_CALLS + 1} times. Raise maxOutputTokens, or ask for less`,
  );
}

/** A tool's failure is the model's to deal with. It throws only if the turn is over. */
export async function runCall(
  open: OpenCall,
  history: readonly Message[],
  toolbox: Toolbox,
  context: ToolContext,
): Promise<{ output: string; failed: boolean }> {
  const { timeoutMs } = toolbox.settings.file;
  const fit = (text: string): string => {
    const plain = toolbox.settings.secrets().redact(text);
    const half = Math.floor((MOST.resultChars - CUT.length) / 2);
    return plain.length > MOST.resultChars ? cutText(plain, 0, half) + CUT + plain.slice(-half) : plain;
  };
  return withDeadline(timeoutMs, [context.signal], async (signal) => {
    try {
      if (open.state !== 'allowed') throw new Error(open.why);
      const tool = toolbox.known().find(({ name, permission }) => name === open.tool && permission === open.permission);
      if (!tool) throw new Error(`This worker has no tool ${open.tool}`);
      if (open.doubted && !tool.repeatable)
        throw new Error('Its worker stopped, so this call may have run, wholly or in part. It was not run again');
      const asked = history.flatMap(({ calls = [] }) => calls).findLast(({ call }) => call === open.call);
      const input = jsonObjectIn(asked?.input ?? '');
      if (!input) throw new Error('Its input must be a JSON object');
      return { output: fit(await tool.run(input, { ...context, signal })), failed: false };
    } catch (error) {
      context.signal.throwIfAborted();
      const late = signal.aborted ? `It did not end within ${timeoutMs / 1000} s. ` : '';
      return { output: fit(late + messageOf(error)), failed: true };
    }
  });
}
