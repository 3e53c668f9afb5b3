import { z } from 'zod';
import { isObject } from '../../../core/index.js';

/** Turns an approval's JSON Schema into a schema that can check an answer. It throws if that can't be done. */
export function answerSchemaOf(jsonText: string): z.ZodType {
  const jsonSchema: unknown = JSON.parse(jsonText);
  if (!isObject(jsonSchema)) throw new Error('it is not an object');
  // With a registry of its own, zod doesn't remember the schema for ever.
  return z.fromJSONSchema(jsonSchema, { registry: z.registry() });
}
