import type { ImportedMessage } from '../imported-message.js';
import { objectOrEmpty, objectsIn, type JsonObject } from '../json-object.js';
import { toSafeName } from './tool-calls.js';

/**
 * Reads the fields about tools of an imported message that has the form of OpenAI's chat API. A tool's result names the
 * call that it answers, and a model's message lists its calls. Any other message gives no fields. Ids and names are
 * made "safe": they get only the characters and the length that providers allow.
 */
export function readOpenAiToolFields(message: JsonObject): Partial<ImportedMessage> {
  const { tool_call_id: answeredCallId, name: toolName } = message;
  if (typeof answeredCallId === 'string') {
    return { call: toSafeName(answeredCallId), tool: toolName ? toSafeName(toolName) : undefined };
  }

  const calls = objectsIn(message.tool_calls).map((toolCall) => {
    const { name, arguments: input } = objectOrEmpty(toolCall.function);
    const inputJson = typeof input === 'string' ? input : JSON.stringify(input ?? {});
    // A call that is `allowed` waits for no approval.
    return { call: toSafeName(toolCall.id), tool: toSafeName(name), input: inputJson, state: 'allowed' } as const;
  });
  return calls.length > 0 ? { calls } : {};
}
