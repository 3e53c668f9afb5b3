import { z } from 'zod';
import { isObject } from '../../core/index.js';

/** @limit runs The JSON Schema of an answer, as JSON. */
export const MAX_SCHEMA_CHARS = 16 * 1024;

/** Turns a JSON Schema into a schema that can check a person's or a model's answer. It throws if that can't be done. */
export function answerSchemaOf(jsonText: string): z.ZodType {
  const jsonSchema: unknown = JSON.parse(jsonText);
  if (!isObject(jsonSchema)) throw new Error('it is not an object');
  // With a registry of its own, zod doesn't remember the schema for ever.
  return z.fromJSONSchema(jsonSchema, { registry: z.registry() });
}
