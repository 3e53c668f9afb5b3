import type { JSONSchema7, JSONSchema7Definition } from '@ai-sdk/provider';
import type { Provider } from '@wakeline/domain';
import { AgentError } from '@wakeline/worker';
import type { Chosen } from './chosen.js';
import { ContextTooLong, generate } from './generate.js';
import type { Generated, Generation } from './generation.js';

/** Any JSON value but a string, which would let a model's prose pass for an answer. */
export const ANY_JSON: JSONSchema7 = {
  anyOf: [
    { type: 'object', additionalProperties: true },
    { type: 'array', items: {} },
    { type: 'number' },
    { type: 'boolean' },
    { type: 'null' },
  ],
};

/**
 * Generates a reply that the provider keeps to the schema, if one is given. Models and servers differ in the schemas that
 * they take, and tell so only by a refusal. After a refusal, the request is made again without the schema.
 */
export async function generateToSchema(
  chosen: Chosen,
  generation: Generation,
  schema?: JSONSchema7,
): Promise<Generated> {
  const responseFormat = schema && formatFor(chosen.provider, schema);
  if (!responseFormat) return generate(chosen, generation);
  // Once the reply has begun, the server has taken the schema, and a failure has another cause.
  let hasBegun = false;
  const onText = (delta: string): void => {
    hasBegun = true;
    generation.onText(delta);
  };
  const onReasoning = (delta: string): void => {
    hasBegun = true;
    generation.onReasoning?.(delta);
  };
  try {
    return await generate(chosen, { ...generation, responseFormat, onText, onReasoning });
  } catch (error) {
    if (hasBegun || !isRefusal(error)) throw error;
    return generate(chosen, generation);
  }
}

function formatFor(provider: Provider, schema: JSONSchema7): Generation['responseFormat'] {
  if (provider === 'openai-compatible' || isFixed(schema)) return { type: 'json', schema };
  // OpenAI's JSON mode is no choice here: it allows only an object, and so would wrap a list that was asked for.
  return provider === 'gemini' ? { type: 'json' } : undefined;
}

/** Hosted providers take only a schema in which every value has a type, and every field is required. */
function isFixed(schema: JSONSchema7Definition | JSONSchema7Definition[] | undefined): boolean {
  if (typeof schema !== 'object' || Array.isArray(schema)) return false;
  if (schema.type === 'array') return isFixed(schema.items);
  if (schema.type !== 'object') return schema.type !== undefined;
  const fields = Object.entries(schema.properties ?? {});
  const isClosed = schema.additionalProperties === false;
  return isClosed && fields.every(([name, field]) => schema.required?.includes(name) && isFixed(field));
}

function isRefusal(error: unknown): boolean {
  if (error instanceof ContextTooLong) return false;
  return error instanceof AgentError && error.reason === 'MESSAGE_PROCESSING_FAILED';
}
