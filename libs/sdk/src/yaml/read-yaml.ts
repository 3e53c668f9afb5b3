import { createReadStream } from 'node:fs';
import { buffer } from 'node:stream/consumers';
import { isObject, describeIssue, WakelineError, whyFileUnreadable } from '@wakeline/domain';
import type { z } from 'zod';
import { decodeText, textIn } from '../encoding.js';
import { YamlError } from './yaml-error.js';
import { locate, toPlainValue, type YamlNode } from './yaml-node.js';

/** @limit runs A blueprint's file, or a worker's file of tools, skills or boards. */
const MAX_FILE_BYTES = 1024 * 1024;
const MAX_SHOWN_PROBLEMS = 10;
const MAX_SHOWN_KEY_CHARS = 64;

const REPLACEMENT_CHARACTER = '\ufffd';
const LEADING_BYTE_ORDER_MARKS = /^\ufeff+/;
const CR_OR_CRLF = /\r\n?/g;
const JSON_FILE_NAME = /\.jsonc?$/i;
/**
 * A string, a line comment or a block comment, which need not be closed. Strings are matched so that a `//` inside a
 * string is not taken for a comment.
 */
const JSON_STRING_OR_COMMENT = /"(?:[^"\\\n]|\\.)*"?|\/\/.*|\/\*[^]*?(?:\*\/|$)/g;

/** Turns a file's tree into the value that the schema checks. */
type ToValue = (root: YamlNode) => unknown;

interface FileProblem {
  line: number;
  message: string;
}

/**
 * Reads a YAML or JSON file that a person has written, such as a blueprint or a worker's skills, and checks it against
 * a schema. A `validation` error gives the line and the field of each problem.
 */
export async function readYaml<S extends z.ZodType>(
  schema: S,
  path: string,
  toValue: ToValue = toPlainValue,
): Promise<z.output<S>> {
  // `end` is inclusive, so this reads one byte past the limit. That is enough to tell that a file is too large.
  const bytes = await buffer(createReadStream(path, { end: MAX_FILE_BYTES })).catch((error: unknown) => {
    throw new WakelineError('validation', `Can't read ${path}: ${whyFileUnreadable(error)}`);
  });
  return parseYaml(schema, bytes, path, toValue);
}

/** Does what `readYaml` does, for the contents of a file. Errors call the file `fileName`. */
export async function parseYaml<S extends z.ZodType>(
  schema: S,
  contents: string | Uint8Array,
  fileName: string,
  toValue: ToValue,
): Promise<z.output<S>> {
  const root = await parseTree(contents, fileName);
  removeIgnoredFields(root);
  const value = toValue(root);

  let result = schema.safeParse(value, { error: describeIssue });
  let wasRepaired = false;
  for (const issue of result.error?.issues ?? []) {
    if (repairIssue(value, issue, locate(root, issue.path).node)) wasRepaired = true;
  }
  if (wasRepaired) result = schema.safeParse(value, { error: describeIssue });
  if (result.success) return result.data;

  const problems = result.error.issues.map((issue) => locateIssue(issue, root));
  problems.sort((a, b) => a.line - b.line);
  throw invalidFileError(fileName, problems);
}

async function parseTree(contents: string | Uint8Array, fileName: string): Promise<YamlNode> {
  // Most programs that use the SDK read no file, and need not load a YAML parser.
  const { buildYamlTree } = await import('./build-tree.js');
  if (contents.length > MAX_FILE_BYTES) throw new WakelineError('too_large', `${fileName} must be at most 1 MiB`);

  try {
    const decoded = typeof contents === 'string' ? contents : decodeFile(contents);
    const text = decoded.replace(LEADING_BYTE_ORDER_MARKS, '').replace(CR_OR_CRLF, '\n');
    return buildYamlTree(JSON_FILE_NAME.test(fileName) ? blankOutJsonComments(text) : text);
  } catch (error) {
    throw error instanceof YamlError ? invalidFileError(fileName, [error]) : error;
  }
}

/** Throws with the line of the first bytes that are not valid in the file's encoding. */
function decodeFile(bytes: Uint8Array): string {
  const text = decodeText(bytes);
  const isValid = textIn(bytes) !== undefined;
  const firstBadIndex = isValid ? -1 : text.indexOf(REPLACEMENT_CHARACTER);
  if (firstBadIndex < 0) return text;

  const line = text.slice(0, firstBadIndex).split('\n').length;
  throw new YamlError(line, 'It is not in UTF-8; save it as that');
}

/** Editors let people write comments in JSON. The line breaks are kept, so that errors have the right line numbers. */
function blankOutJsonComments(json: string): string {
  return json.replace(JSON_STRING_OR_COMMENT, (match) => (match.startsWith('"') ? match : match.replace(/.+/g, ' ')));
}

/** `$schema` is for editors, and a top-level field that begins with `x-` is a place to define anchors. */
function removeIgnoredFields({ fields }: YamlNode): void {
  if (!fields) return;
  for (const key of fields.keys()) {
    if (key === '$schema' || key.startsWith('x-')) fields.delete(key);
  }
}

/**
 * Changes `value` in place if the issue is only that YAML reads a scalar differently than its author meant. Returns
 * whether it changed anything. Where the schema wants text, `-20` and `1.10` become the text that was typed. A field
 * that was left blank is removed, or becomes an empty object where the schema wants an object.
 */
function repairIssue(value: unknown, issue: z.core.$ZodIssue, node: YamlNode | undefined): boolean {
  const key = issue.path.at(-1);
  if (node?.text === undefined || key === undefined) return false;

  let parent = value;
  for (const step of issue.path.slice(0, -1)) parent = (parent as Record<PropertyKey, unknown>)[step];
  const expectedType = issue.code === 'invalid_type' ? issue.expected : undefined;

  const isBlankField = node.scalar === null && isObject(parent);
  if (isBlankField) {
    if (expectedType === 'object') return Reflect.set(parent as object, key, {});
    return Reflect.deleteProperty(parent as object, key);
  }

  // In a list, the word `null` can be meant as text, as in a command's arguments. An item with no text at all can't.
  const isEmptyItem = node.scalar === null && node.text === '';
  if (expectedType !== 'string' || isEmptyItem) return false;
  return Reflect.set(parent as object, key, node.text);
}

function locateIssue(issue: z.core.$ZodIssue, root: YamlNode): FileProblem {
  const { path, message } = issue;
  const pathToBlame = issue.code === 'unrecognized_keys' ? [...path, issue.keys[0] ?? ''] : path;
  const fieldName = path.map((key) => String(key).slice(0, MAX_SHOWN_KEY_CHARS)).join('.');
  return { line: locate(root, pathToBlame).line, message: `${fieldName || 'The file'} ${message}` };
}

function invalidFileError(fileName: string, problems: FileProblem[]): WakelineError {
  const lines = problems.slice(0, MAX_SHOWN_PROBLEMS).map(({ line, message }) => `${fileName}:${line}: ${message}`);
  if (problems.length > MAX_SHOWN_PROBLEMS) lines.push(`and ${problems.length - MAX_SHOWN_PROBLEMS} more`);
  return new WakelineError('validation', lines.join('\n'));
}
