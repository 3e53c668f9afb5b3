import { asName, CONVERSATION_LIMITS as MOST, cutText, isObject, jsonBytes, messageOf } from '@wakeline/domain';
import type { Message, OpenCall } from '@wakeline/domain';
import { withDeadline } from '@wakeline/sdk';
import { AgentError } from '../agent-error.js';
import type { ToolCall } from '../models/generate.js';
import type { Tool, ToolContext } from '../tools/tool.js';
import type { Toolbox } from '../tools/toolbox.js';
import type { Report } from './answer.js';

const CUT = '\n[Some was left out]\n';

/** The calls of a model's reply, as `finish` takes them. Past the limit, the model sees that it made no more. */
export function callsFor(calls: readonly ToolCall[], tools: readonly Tool[]): Report['calls'] {
  const wanted = calls.slice(0, MOST.calls).map(({ toolName, input, providerMetadata }) => ({
    tool: asName(toolName),
    input: input.trim() || '{}',
    permission: tools.find(({ name }) => name === toolName)?.permission,
    metadata: providerMetadata && JSON.stringify(providerMetadata),
  }));
  if (jsonBytes(wanted) > MOST.callBytes)
    throw new AgentError('MESSAGE_PROCESSING_FAILED', `The model's tool calls are over ${MOST.callBytes / 1024} KiB`);
  return wanted.length > 0 ? wanted : undefined;
}

export function inputOf(text: string): Record<string, unknown> | undefined {
  try {
    const input: unknown = JSON.parse(text);
    return isObject(input) ? input : undefined;
  } catch {
    return undefined;
  }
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
    const [plain, half] = [toolbox.settings.secrets().redact(text), (MOST.resultChars - CUT.length) >> 1];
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
      const input = inputOf(asked?.input ?? '');
      if (!input) throw new Error('Its input must be a JSON object');
      return { output: fit(await tool.run(input, { ...context, signal })), failed: false };
    } catch (error) {
      context.signal.throwIfAborted();
      const late = signal.aborted ? `It did not end within ${timeoutMs / 1000} s. ` : '';
      return { output: fit(late + messageOf(error)), failed: true };
    }
  });
}
