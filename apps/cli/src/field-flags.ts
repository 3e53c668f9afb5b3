import { parseFieldText, messageOf, BooleanSettings, type InputField } from '@wakeline/domain';
import { InvalidArgumentError, Option, type Command } from 'commander';
import { parsePositionOrTime, parseTime } from './times.js';

type JsonSchema = InputField['schema'];

/** A repeatable flag takes one value at a time, so these fields also get a flag in the singular. */
const SINGULAR_NAMES: Record<string, string> = {
  labels: 'label',
  capabilities: 'capability',
  tags: 'tag',
  permissions: 'permission',
  attributes: 'attribute',
  personas: 'persona',
  stages: 'stage',
};

/**
 * Gives a command one flag for each field of an API input, such as `--timeout-ms` for `timeoutMs`.
 * Returns a function that reads those flags back as an input, once the command line is parsed.
 */
export function addFieldFlags(command: Command, fields: readonly InputField[]): () => Record<string, unknown> {
  for (const field of fields) command.addOption(optionOf(field));

  const isField = ([key]: [string, unknown]): boolean => fields.some(({ name }) => name === key);
  return () => Object.fromEntries(Object.entries(command.opts()).filter(isField));
}

function optionOf(field: InputField): Option {
  if (field.acceptsTime) return timeOption(field);
  if (takesAnyValue(field)) return createOption(field, '<value>', ['JSON, or plain text']).argParser(parseAnyValue);
  if (field.type === 'boolean') return booleanOption(field);
  if (field.type === 'object') return objectOption(field);
  if (field.type === 'array') return arrayOption(field);

  const placeholder = field.type === 'integer' || field.type === 'number' ? '<number>' : '<text>';
  return createOption(field, placeholder).argParser((text) => parseFieldText(field, text));
}

function takesAnyValue({ schema }: InputField): boolean {
  return Object.keys(schema).every((keyword) => keyword === 'description');
}

/** A word that is not JSON is a string, so `--answer bug` needs no inner quotes. A broken list or object is an error. */
function parseAnyValue(text: string): unknown {
  try {
    return parseJson(text);
  } catch (error) {
    if (looksLikeJson(text)) throw error;
    return text;
  }
}

function timeOption(field: InputField): Option {
  const hints = ['as in "10 minutes ago"'];
  const takesPosition = field.type === 'integer';
  if (takesPosition) return createOption(field, '<position|time>', hints).argParser(parsePositionOrTime);
  return createOption(field, '<time>', hints).argParser((text) => parseTime(text));
}

function booleanOption(field: InputField): Option {
  const parse = (text: string): unknown => parseFieldText(field, text);
  if (field.schema.default === true) return createOption(field, '<true|false>').argParser(parse);
  // A saved setting can be turned off as well as on.
  if (field.name in BooleanSettings.shape) return createOption(field, '[true|false]').argParser(parse);
  return createOption(field);
}

function objectOption(field: InputField): Option {
  return createOption(field, '<key=value>', ['repeatable', 'or JSON']).argParser((text, earlier?: object) => {
    const added = text.startsWith('{') ? (parseJson(text) as object) : parseKeyValue(text, field);
    return { ...earlier, ...added };
  });
}

function arrayOption(field: InputField): Option {
  const itemSchema = field.schema.items as JsonSchema | undefined;
  if (itemSchema?.type !== 'object') {
    const parser = appendingParser((text) => parseListItems(text, itemSchema));
    return createOption(field, '<value>', ['repeatable']).argParser(parser);
  }
  if (itemSchema.properties?.version) {
    const parser = appendingParser(parseNameAtVersion);
    return createOption(field, '<name@version>', ['repeatable', 'or JSON']).argParser(parser);
  }
  return createOption(field, '<json>', ['repeatable']).argParser(appendingParser(parseJson));
}

/** Without a placeholder, the flag takes no value. */
function createOption(field: InputField, placeholder?: string, hints: string[] = []): Option {
  const flag = `--${field.name.replace(/[A-Z]/g, (upper) => `-${upper.toLowerCase()}`)}`;
  const singular = SINGULAR_NAMES[field.name];
  const flags = singular ? `--${singular}, ${flag}` : flag;
  return new Option(placeholder ? `${flags} ${placeholder}` : flags, helpOf(field, hints));
}

function helpOf({ help, required, schema }: InputField, hints: string[]): string {
  const hasSimpleDefault = typeof schema.default === 'string' || typeof schema.default === 'number';
  const notes = [
    schema.enum?.join(', '),
    hasSimpleDefault && `default: ${JSON.stringify(schema.default)}`,
    required && 'required',
    ...hints,
  ].filter(Boolean);
  return notes.length > 0 ? `${help} (${notes.join('; ')})` : help;
}

/** `parseItems` may return one item or an array of items. Either is appended to the flag's earlier items. */
function appendingParser(parseItems: (text: string) => unknown): (text: string, earlier?: unknown[]) => unknown[] {
  return (text, earlier = []) => earlier.concat(parseItems(text));
}

function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch (error) {
    throw new InvalidArgumentError(`It is not valid JSON: ${messageOf(error)}`);
  }
}

function parseKeyValue(text: string, field: InputField): object {
  const equalsIndex = text.indexOf('=');
  if (equalsIndex < 0) throw new InvalidArgumentError('It must be key=value.');

  const key = text.slice(0, equalsIndex);
  const value = text.slice(equalsIndex + 1);
  const { type = 'string' } = (field.schema.properties?.[key] ?? {}) as JsonSchema;
  return { [key]: parseFieldText({ ...field, type: String(type) }, value) };
}

/** Items of an enum are separated by commas, and `none` is an empty list. An item that may be an object may be JSON. */
function parseListItems(text: string, itemSchema: JsonSchema | undefined): unknown {
  if (itemSchema?.enum) return text === 'none' ? [] : text.split(',');
  const mayBeNamedObject = itemSchema?.anyOf?.some(({ properties }) => properties?.name);
  return mayBeNamedObject && looksLikeJson(text) ? parseJson(text) : text;
}

function parseNameAtVersion(text: string): unknown {
  if (looksLikeJson(text)) return parseJson(text);
  const atIndex = text.lastIndexOf('@');
  if (atIndex < 1) throw new InvalidArgumentError('It must be name@version, or JSON.');
  return { name: text.slice(0, atIndex), version: text.slice(atIndex + 1) };
}

function looksLikeJson(text: string): boolean {
  return text.startsWith('[') || text.startsWith('{');
}
