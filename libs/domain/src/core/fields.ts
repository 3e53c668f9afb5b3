import { z } from 'zod';

/** One top-level field of an input, as needed to take it from a query string or a flag. */
export interface Field {
  name: string;
  /** The JSON type. Of a string and another type, it is the other, unless that is a blob. */
  type: string;
  /** Whether it takes a time. */
  time: boolean;
  help: string;
  required: boolean;
  schema: z.core.JSONSchema.JSONSchema;
}

const cache = new WeakMap<z.ZodType, Field[]>();

export function fieldsOf(input: z.ZodType): Field[] {
  let fields = cache.get(input);
  if (!fields) {
    const { properties = {}, required = [] } = z.toJSONSchema(input, { io: 'input' });
    fields = Object.entries(properties as Record<string, Field['schema']>).map(([name, schema]) => ({
      name,
      type: String(
        schema.anyOf?.find(({ type }) => type !== 'string' && type !== 'object')?.type ?? schema.type ?? 'string',
      ),
      time: [schema, ...(schema.anyOf ?? [])].some(({ format }) => format === 'date-time'),
      help: schema.description ?? '',
      required: required.includes(name),
      schema,
    }));
    cache.set(input, fields);
  }
  return fields;
}

/** Gives text the field's type. Text that doesn't fit stays text, so that validation can name the field. */
export function fromText(field: Field | undefined, value: string): unknown {
  if (field?.type === 'integer' && /^-?\d+$/.test(value)) return Number(value);
  if (field?.type === 'number' && /^-?\d*\.?\d+$/.test(value)) return Number(value);
  if (field?.type === 'boolean' && (value === 'true' || value === 'false')) return value === 'true';
  return value;
}
