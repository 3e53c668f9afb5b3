import { z } from 'zod';
import { code, escapeTags, table } from './markdown.js';

type Schema = z.core.JSONSchema.JSONSchema;

/** A table of an object schema's fields. It is empty if there are none. */
export function fieldTable(schema: z.ZodType, omitted: readonly string[] = []): string {
  const rows = fieldsOf(jsonSchemaOf(schema))
    .filter(({ name }) => !omitted.includes(name))
    .map(({ label, field }) => [code(label), typeOf(field), meaningOf(field)]);
  return rows.length > 0 ? table(['Field', 'Type', 'Meaning'], rows) : '';
}

/** The names of an object schema's fields, on one line. */
export function fieldList(schema: z.ZodType): string {
  return fieldsOf(jsonSchemaOf(schema))
    .map(({ label }) => code(label))
    .join(', ');
}

function jsonSchemaOf(schema: z.ZodType): Schema {
  return z.toJSONSchema(schema, { io: 'input', unrepresentable: 'any' });
}

/** The fields of an object, or of each object in a union. An optional field's label ends in `?`. */
function fieldsOf(schema: Schema): { name: string; label: string; field: Schema }[] {
  const variants = schema.anyOf ?? schema.oneOf ?? schema.allOf ?? [schema];
  const properties = new Map(variants.flatMap(({ properties = {} }) => Object.entries(properties)));
  return [...properties].map(([name, field]) => {
    const isRequired = variants.every(({ required }) => required?.includes(name));
    return { name, label: isRequired ? name : `${name}?`, field: field as Schema };
  });
}

/** A nested object shows only the names of its fields. `/openapi.json` has the rest. */
function typeOf(schema: Schema): string {
  const variants = schema.anyOf ?? schema.oneOf;
  if (variants) return [...new Set(variants.map(typeOf))].join(' or ');
  const values = schema.enum ?? (schema.const === undefined ? undefined : [schema.const]);
  if (values) return values.map((value) => code(String(value))).join(', ');
  if (schema.type === 'array') return `list of ${typeOf((schema.items ?? {}) as Schema)}`;
  if (schema.properties) {
    const labels = fieldsOf(schema).map(({ label }) => label);
    return code(`{${labels.join(', ')}}`);
  }
  if (schema.format === 'date-time') return 'time';
  return String(schema.type ?? 'any');
}

function meaningOf({ description, default: fallback }: Schema): string {
  const sentences = [
    description && escapeTags(description),
    fallback !== undefined && `Default: ${code(JSON.stringify(fallback))}`,
  ];
  return sentences.filter(Boolean).join('. ');
}
