// Turns the JSON Schema of an approval's answer into a form's fields, and the fields' texts into the answer.
// Only the server checks the answer against the schema.

import { parseJsonField } from '../ui/parse-json-field.js';

/** The keywords of JSON Schema that the form reads. A schema is a user's, so no keyword's type can be relied on. */
type Schema = Partial<
  Record<'type' | 'enum' | 'properties' | 'required' | 'title' | 'description' | 'default', unknown>
>;

/** With one of these keywords, an object may need other properties than those that `properties` lists. */
const COMPOSING_KEYWORDS = ['$ref', 'allOf', 'anyOf', 'oneOf', 'patternProperties'];

export interface AnswerField {
  /** The field's name in the form's draft. */
  name: string;
  /** The property of the answer that the field gives. Without it, the field gives the whole answer. */
  property?: string;
  label: string;
  description: string | undefined;
  control: 'choice' | 'string' | 'number' | 'integer' | 'json';
  /** The options of a `choice`. Each value is JSON text. */
  choices: { value: string; label: string }[];
  isRequired: boolean;
  defaultText: string;
}

/** An approval with no schema takes no answer, and has no fields. */
export function answerFieldsOf(schemaJson: string | undefined): AnswerField[] {
  if (schemaJson === undefined) return [];

  const schema = asObject(JSON.parse(schemaJson));
  const properties = asObject(schema.properties);
  const required: unknown[] = Array.isArray(schema.required) ? schema.required : [];
  const isPlainObject =
    schema.type === 'object' &&
    Object.keys(properties).length > 0 &&
    required.every((property) => Object.hasOwn(properties, String(property))) &&
    !COMPOSING_KEYWORDS.some((keyword) => keyword in schema);
  if (!isPlainObject) return [{ ...fieldOf(schema, 'Answer'), name: 'answer', isRequired: true }];

  return Object.entries(properties).map(([property, propertySchema]) => ({
    ...fieldOf(asObject(propertySchema), property),
    name: `answer.${property}`,
    property,
    isRequired: required.includes(property),
  }));
}

function asObject(value: unknown): Record<string, unknown> {
  return typeof value === 'object' && value !== null ? (value as Record<string, unknown>) : {};
}

function fieldOf(schema: Schema, defaultLabel: string): Omit<AnswerField, 'name' | 'isRequired'> {
  const choices = choicesOf(schema);
  const control = choices.length > 0 ? 'choice' : controlOfType(schema.type);
  return {
    label: typeof schema.title === 'string' && schema.title ? schema.title : defaultLabel,
    description: typeof schema.description === 'string' ? schema.description : undefined,
    control,
    choices,
    defaultText: textOf(schema.default, control),
  };
}

/** A boolean is a choice, because a checkbox would answer "no" for a person who has overlooked it. */
function choicesOf(schema: Schema): AnswerField['choices'] {
  const valuesOfType = schema.type === 'boolean' ? [true, false] : [];
  const values: unknown[] = Array.isArray(schema.enum) ? schema.enum : valuesOfType;
  return values.map((value) => ({ value: JSON.stringify(value), label: labelOf(value) }));
}

function labelOf(value: unknown): string {
  if (typeof value === 'boolean') return value ? 'Yes' : 'No';
  return typeof value === 'string' && value ? value : JSON.stringify(value);
}

function controlOfType(type: unknown): AnswerField['control'] {
  return type === 'string' || type === 'number' || type === 'integer' ? type : 'json';
}

function textOf(value: unknown, control: AnswerField['control']): string {
  if (value === undefined) return '';
  return control === 'string' && typeof value === 'string' ? value : JSON.stringify(value);
}

/** `texts` has each field's text by the field's name. An optional field that is empty is left out of the answer. */
export function answerOf(fields: AnswerField[], texts: Record<string, string>): unknown {
  const [firstField] = fields;
  if (!firstField) return undefined;
  if (firstField.property === undefined) return valueOf(firstField, texts);

  const givenFields = fields.filter(({ name, isRequired }) => isRequired || texts[name]);
  return Object.fromEntries(givenFields.map((field) => [field.property, valueOf(field, texts)]));
}

function valueOf({ name, label, control }: AnswerField, texts: Record<string, string>): unknown {
  const text = texts[name] ?? '';
  if (control === 'string') return text;
  if (control === 'number' || control === 'integer') return Number(text);
  return parseJsonField(label, text);
}
