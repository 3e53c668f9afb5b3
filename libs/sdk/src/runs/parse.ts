import { createReadStream } from 'node:fs';
import { buffer } from 'node:stream/consumers';
import { isObject, LocalBlueprint, phrase, WakelineError, whyUnreadable, withoutBlanks } from '@wakeline/domain';
import { decodeText, textIn } from '../encoding.js';
import type { z } from 'zod';
import type * as Tree from './yaml-tree.js';
import type { Written } from './yaml-tree.js';

const MAX_FILE_BYTES = 1024 * 1024;
const SHOWN_ISSUES = 10;

/** Makes the value that a schema checks from what a file has. */
type Reading = (root: Written, tree: typeof Tree) => unknown;

const plainValue: Reading = (root, { valueOf }) => valueOf(root);

/** A blueprint is stored as JSON, where `3.10` becomes `3.1`. So its spellings are stored beside its values. */
const blueprintValue: Reading = (root, { locate, spellingsOf, valueOf }) => {
  const value = valueOf(root);
  const spellingsAt = (...path: PropertyKey[]): unknown => spellingsOf(locate(root, path).found);
  const steps = locate(root, ['steps']).found?.items ?? [];
  const inputs = steps.map((_, index) => withoutBlanks([['input', spellingsAt('steps', index, 'input')]]));
  const asTyped = withoutBlanks([
    ['context', spellingsAt('context')],
    ['steps', withoutBlanks([...inputs.entries()])],
  ]);
  return asTyped ? { ...(value as object), asTyped } : value;
};

/** Reads a blueprint in YAML or JSON. A `validation` error gives the line and the field of each fault. */
export function parseBlueprint(source: string | Uint8Array, name = 'blueprint'): Promise<LocalBlueprint> {
  return parseYaml(LocalBlueprint, source, name, blueprintValue);
}

export function readBlueprint(path: string): Promise<LocalBlueprint> {
  return readBlueprintAs(LocalBlueprint, path);
}

export async function readBlueprintAs<S extends z.ZodType>(schema: S, path: string): Promise<z.output<S>> {
  return parseYaml(schema, await readStart(path), path, blueprintValue);
}

export async function readYaml<S extends z.ZodType>(schema: S, path: string): Promise<z.output<S>> {
  return parseYaml(schema, await readStart(path), path, plainValue);
}

/** Reads no more of a file than it takes to tell that the file is too large. */
function readStart(path: string): Promise<Buffer> {
  return buffer(createReadStream(path, { end: MAX_FILE_BYTES })).catch((error: unknown) => {
    throw new WakelineError('validation', `Can't read ${path}: ${whyUnreadable(error)}`);
  });
}

async function parseYaml<S extends z.ZodType>(
  schema: S,
  source: string | Uint8Array,
  name: string,
  reading: Reading,
): Promise<z.output<S>> {
  // Most programs that use the SDK read no file, and need not load a parser.
  const tree = await import('./yaml-tree.js');
  const { locate, readTree, Unreadable } = tree;
  const invalid = (faults: [line: number, what: string][]): WakelineError => {
    const lines = faults.slice(0, SHOWN_ISSUES).map(([line, what]) => `${name}:${line}: ${what}`);
    if (faults.length > SHOWN_ISSUES) lines.push(`and ${faults.length - SHOWN_ISSUES} more`);
    return new WakelineError('validation', lines.join('\n'));
  };
  if (source.length > MAX_FILE_BYTES) throw new WakelineError('too_large', `${name} must be at most 1 MiB`);
  let root: Written;
  try {
    const text = typeof source === 'string' ? source : decodeText(source);
    const broken = typeof source !== 'string' && textIn(source) === undefined ? text.indexOf('\ufffd') : -1;
    if (broken >= 0)
      throw new Unreadable(text.slice(0, broken).split('\n').length, 'It is not in UTF-8; save it as that');
    const plain = text.replace(/^\ufeff+/, '').replace(/\r\n?/g, '\n');
    root = readTree(/\.jsonc?$/i.test(name) ? withoutComments(plain) : plain);
  } catch (error) {
    throw error instanceof Unreadable ? invalid([[error.line, error.message]]) : error;
  }
  for (const key of root.fields?.keys() ?? []) if (key === '$schema' || key.startsWith('x-')) root.fields?.delete(key);
  const value = reading(root, tree);
  const strict = schema.safeParse(value, { error: phrase });
  const forgiven = strict.error?.issues.filter((issue) => forgive(value, issue, locate(root, issue.path).found)) ?? [];
  const { data, error } = forgiven.length > 0 ? schema.safeParse(value, { error: phrase }) : strict;
  if (!error) return data;
  const faults = error.issues.map((issue): [number, string] => {
    const { path, message } = issue;
    const { line } = locate(root, issue.code === 'unrecognized_keys' ? [...path, issue.keys[0] ?? ''] : path);
    return [line, `${path.map((key) => String(key).slice(0, 64)).join('.') || 'The file'} ${message}`];
  });
  throw invalid(faults.sort(([a], [b]) => a - b));
}

/**
 * Where text belongs, `-20` and `1.10` are the text that was typed. And a field with no value is not there.
 * It says whether it changed the value.
 */
function forgive(value: unknown, issue: z.core.$ZodIssue, written: Written | undefined): boolean {
  const key = issue.path.at(-1);
  if (written?.text === undefined || key === undefined) return false;
  const parent = issue.path.slice(0, -1).reduce((part, step) => (part as Record<PropertyKey, unknown>)[step], value);
  const wanted = issue.code === 'invalid_type' ? issue.expected : undefined;
  const blank = written.scalar === null && (written.text === '' || isObject(parent));
  if (wanted === 'string' && !blank) return Reflect.set(parent as object, key, written.text);
  if (written.scalar !== null || !isObject(parent)) return false;
  return wanted === 'object' ? Reflect.set(parent, key, {}) : Reflect.deleteProperty(parent, key);
}

/** Editors let people write comments in JSON. The lines stay where they are. */
function withoutComments(json: string): string {
  return json.replace(/"(?:[^"\\\n]|\\.)*"?|\/\/.*|\/\*[^]*?(?:\*\/|$)/g, (found) =>
    found.startsWith('"') ? found : found.replace(/.+/g, ' '),
  );
}
