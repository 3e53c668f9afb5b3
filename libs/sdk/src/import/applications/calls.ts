import { isObject, stringifyExact } from '@wakeline/domain';
import type { Fields } from '../fields.js';

/** Another application's tool call, in the form that providers accept in a prompt. */
export function callOf(id: unknown, tool: unknown, input: unknown): Fields {
  return {
    call: nameOf(id),
    tool: nameOf(tool),
    input: stringifyExact(isObject(input) ? input : { input }),
    state: 'allowed',
  };
}

export function resultOf({ call, tool }: Fields, text: string): Fields {
  return { role: 'tool', text, call, tool };
}

export function nameOf(given: unknown): string {
  return typeof given === 'string' && given ? given.slice(-64).replace(/[^\w-]/g, '_') : 'unnamed';
}
