import type { Fields, OldMessage } from '../fields.js';
import { fieldsOf, objectsIn } from './branch.js';
import { nameOf } from './calls.js';

/** The tool calls of a message in the form of OpenAI's chat API, or the call that it answers. */
export function callsOfOpenAi({ tool_calls: given, tool_call_id: answered, name }: Fields): Partial<OldMessage> {
  if (typeof answered === 'string') return { call: nameOf(answered), tool: name ? nameOf(name) : undefined };
  const calls = objectsIn(given).map(({ id, function: called }) => {
    const { name: tool, arguments: input } = fieldsOf(called);
    const text = typeof input === 'string' ? input : JSON.stringify(input ?? {});
    return { call: nameOf(id), tool: nameOf(tool), input: text, state: 'allowed' } as const;
  });
  return calls.length > 0 ? { calls } : {};
}
