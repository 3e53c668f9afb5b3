import { contextInput, parseWithLiterals } from 'wakeline/browser';
import { parseJsonField } from '../ui/parse-json-field.js';

/** Turns the JSON that was typed as a run's context into the fields `context` and `asTyped` of the command `start`. */
export function parseContextField(text: string): ReturnType<typeof contextInput> {
  // `parseWithLiterals` keeps the spelling of numbers, so that a version such as 3.10 does not become 3.1.
  // `contextInput` then sends those spellings beside the context.
  const context = parseJsonField('The context', text || '{}', parseWithLiterals);
  if (context?.constructor !== Object) throw new Error('The context must be a JSON object, such as {"city": "Oslo"}');
  return contextInput(context);
}
