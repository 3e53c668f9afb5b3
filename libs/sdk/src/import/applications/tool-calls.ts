// Converts other applications' tool calls and results to a form that model providers accept in a prompt, in case
// someone continues the imported conversation.
import { isObject, stringifyWithLargeNumbers } from '@wakeline/domain';
import type { JsonObject } from '../json-object.js';

const MAX_NAME_CHARS = 64;
const CHARACTER_THAT_PROVIDERS_REFUSE = /[^\w-]/g;

/** Providers need an object as a call's input, so any other input is wrapped in one. */
export function buildToolCall(id: unknown, tool: unknown, input: unknown): JsonObject {
  return {
    call: toSafeName(id),
    tool: toSafeName(tool),
    input: stringifyWithLargeNumbers(isObject(input) ? input : { input }),
    // The call waits for no approval.
    state: 'allowed',
  };
}

/** The message that answers a tool call. */
export function buildToolResult({ call, tool }: JsonObject, text: string): JsonObject {
  return { role: 'tool', text, call, tool };
}

/** A call's id or a tool's name, with only the characters and the length that providers allow. */
export function toSafeName(name: unknown): string {
  if (typeof name !== 'string' || !name) return 'unnamed';
  return name.slice(-MAX_NAME_CHARS).replace(CHARACTER_THAT_PROVIDERS_REFUSE, '_');
}
