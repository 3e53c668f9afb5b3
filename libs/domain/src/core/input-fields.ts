import { z } from 'zod';

type JsonSchema = z.core.JSONSchema.JSONSchema;

/** Describes one top-level field of an input, so that the field can be read from a query string or a CLI flag. */
export interface InputField {
  name: string;
  /** The field's JSON type. For a union of a string and another type, this is the other type, unless that is a blob. */
  type: string;
  /** Whether the field accepts a date and time. */
  acceptsTime: boolean;
  help: string;
  required: boolean;
  schema: JsonSchema;
}

const fieldsCache = new WeakMap<z.ZodType, InputField[]>();

/** The top-level fields of a command's or a query's input schema. */
export function inputFieldsOf(input: z.ZodType): InputField[] {
  let fields = fieldsCache.get(input);
  if (!fields) {
    const { properties = {}, required = [] } = z.toJSONSchema(input, { io: 'input' });
    fields = Object.entries(properties as Record<string, JsonSchema>).map(([name, schema]) => ({
      name,
      type: jsonTypeOf(schema),
      acceptsTime: [schema, ...(schema.anyOf ?? [])].some(({ format }) => format === 'date-time'),
      help: schema.description ?? '',
      required: required.includes(name),
      schema,
    }));
    fieldsCache.set(input, fields);
  }
  return fields;
}

function jsonTypeOf(schema: JsonSchema): string {
  if (schema.anyOf?.every(({ type }) => type === 'object')) return 'object';
  // Beside a string, an option of the type `object` is a blob reference, which stands for a string.
  const nonTextOption = schema.anyOf?.find(({ type }) => type !== 'string' && type !== 'object');
  return String(nonTextOption?.type ?? schema.type ?? 'string');
}

const INTEGER = /^-?\d+$/;
const DECIMAL = /^-?\d*\.?\d+$/;

/**
 * Converts text to the field's type. Text that doesn't fit the type stays text, so that validation can name the field.
 */
export function parseFieldText(field: InputField | undefined, text: string): unknown {
  if (field?.type === 'integer' && INTEGER.test(text)) return Number(text);
  if (field?.type === 'number' && DECIMAL.test(text)) return Number(text);
  if (field?.type === 'boolean' && (text === 'true' || text === 'false')) return text === 'true';
  return text;
}

/** Whether a command's or a query's input has a top-level field of this name. */
export function hasInputField(input: z.ZodType, name: string): boolean {
  return inputFieldsOf(input).some((field) => field.name === name);
}
