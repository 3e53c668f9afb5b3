import type { JSONSchema7, JSONSchema7Definition } from '@ai-sdk/provider';
import type { Provider } from '@wakeline/domain';
import { AgentError } from '@wakeline/worker';
import { ContextTooLongError } from '../errors/refusal-errors.js';
import { BudgetRefusedError } from '../metering/metered-call.js';
import type { ChosenModel } from '../selection/chosen-model.js';
import { generate } from './generate.js';
import type { GenerationRequest, GenerationResult } from './generation.js';

/** A schema for any JSON value except a string. Allowing a string would let a model's prose pass for an answer. */
export const ANY_JSON_SCHEMA: JSONSchema7 = {
  anyOf: [
    { type: 'object', additionalProperties: true },
    { type: 'array', items: {} },
    { type: 'number' },
    { type: 'boolean' },
    { type: 'null' },
  ],
};

/**
 * Like `generate`, but asks the provider to keep the reply to a JSON schema, if one is given.
 *
 * Models and servers differ in the schemas that they accept, and show that only by a refusal. After a refusal, the
 * request is made again without the schema. So the caller must still validate the reply.
 */
export async function generateToSchema(
  chosen: ChosenModel,
  request: GenerationRequest,
  schema?: JSONSchema7,
): Promise<GenerationResult> {
  const responseFormat = schema && responseFormatOf(chosen.provider, schema);
  if (!responseFormat) return generate(chosen, request);

  // Once the reply has begun, the server has accepted the schema, and a failure has another cause.
  let hasReplyBegun = false;
  const onText = (delta: string): void => {
    hasReplyBegun = true;
    request.onText(delta);
  };
  const onReasoning = (delta: string): void => {
    hasReplyBegun = true;
    request.onReasoning?.(delta);
  };

  try {
    return await generate(chosen, { ...request, responseFormat, onText, onReasoning });
  } catch (error) {
    if (hasReplyBegun || !mayBeRefusalOfSchema(error)) throw error;
    return generate(chosen, request);
  }
}

function responseFormatOf(provider: Provider, schema: JSONSchema7): GenerationRequest['responseFormat'] {
  if (provider === 'openai-compatible' || isStrictSchema(schema)) return { type: 'json', schema };

  // Gemini can be asked for JSON with no schema. OpenAI's JSON mode allows only an object, and would wrap a list.
  return provider === 'gemini' ? { type: 'json' } : undefined;
}

/** Hosted providers accept only a schema in which every value has a type, and every field is listed and required. */
function isStrictSchema(schema: JSONSchema7Definition | JSONSchema7Definition[] | undefined): boolean {
  if (typeof schema !== 'object' || Array.isArray(schema)) return false;
  if (schema.type === 'array') return isStrictSchema(schema.items);
  if (schema.type !== 'object') return schema.type !== undefined;
  if (schema.additionalProperties !== false) return false;

  const fields = Object.entries(schema.properties ?? {});
  return fields.every(([name, field]) => schema.required?.includes(name) && isStrictSchema(field));
}

function mayBeRefusalOfSchema(error: unknown): boolean {
  if (error instanceof ContextTooLongError || error instanceof BudgetRefusedError) return false;
  return error instanceof AgentError && error.reason === 'MESSAGE_PROCESSING_FAILED';
}
