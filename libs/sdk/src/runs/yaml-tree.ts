import { LIMITS, quote, withoutBlanks } from '@wakeline/domain';
import { isAlias, isMap, isScalar, isSeq, type ParsedNode, type YAMLMap } from 'yaml';
import { parseDocument, tooDeep, Unreadable } from './yaml-document.js';

export { Unreadable };

/** Characters, with every alias spelled out. */
const MAX_SIZE = 2 * 1024 * 1024;

/** A value of a document, and where it was written. An alias shares its anchor's. */
export interface Written {
  line: number;
  size: number;
  values: number;
  depth: number;
  scalar?: unknown;
  /** A scalar as it was typed, such as `1.10`. */
  text?: string;
  items?: Written[];
  fields?: Map<string, { line: number; value: Written }>;
}

/** Reads YAML or JSON in one pass, in which an alias costs no more than its name. So a bomb is refused before it grows. */
export function readTree(text: string): Written {
  const { contents, lineAt } = parseDocument(text);
  const anchors = new Map<string, Written | undefined>();
  const merged = { size: 0, values: 0 };

  function read(node: ParsedNode | null, level: number, near: number): Written {
    const line = node ? lineAt(node.range[0]) : near;
    if (level > LIMITS.nesting) throw tooDeep(line);
    if (isAlias(node)) {
      const found = anchors.get(node.source);
      const why = anchors.has(node.source) ? 'is inside its own anchor' : 'has no anchor before it';
      if (!found) throw new Unreadable(line, `The alias ${quote(`*${node.source}`)} ${why}`);
      if (level + found.depth > LIMITS.nesting) throw tooDeep(line);
      return found;
    }
    if (node?.anchor) anchors.set(node.anchor, undefined);
    const items = isSeq(node) ? node.items.map((item) => read(item, level + 1, line)) : undefined;
    const fields = isMap(node) ? fieldsOf(node, level, line) : undefined;
    const written: Written = {
      line,
      size: 1,
      values: 1,
      depth: 0,
      items,
      fields,
      ...(!items && !fields && scalarOf(node)),
    };
    for (const [key, part] of [...(items?.entries() ?? []), ...(fields ?? [])]) {
      const { size, values, depth } = 'value' in part ? part.value : part;
      written.size += size + (typeof key === 'string' ? key.length : 0);
      written.values += values;
      written.depth = Math.max(written.depth, depth + 1);
    }
    checkSize(written, line);
    if (node?.anchor) anchors.set(node.anchor, written);
    return written;
  }

  function fieldsOf(node: YAMLMap.Parsed, level: number, near: number): NonNullable<Written['fields']> {
    const fields: Written['fields'] = new Map();
    const bases: Written[] = [];
    for (const pair of node.items) {
      const { text: key, line } = read(pair.key, level, near);
      const merges = key === '<<' && isScalar(pair.key) && pair.key.type === 'PLAIN';
      const value = read(pair.value, merges ? level : level + 1, line);
      if (key === undefined) throw new Unreadable(line, 'A key must be plain text; put a text with braces in quotes');
      if (key === '__proto__') throw new Unreadable(line, 'The key "__proto__" is reserved');
      if (fields.has(key)) throw new Unreadable(line, `The key ${quote(key)} is also on line ${fields.get(key)?.line}`);
      if (!merges) fields.set(key, { line, value });
      else if ((value.items ?? [value]).every((base) => base.fields))
        for (const base of value.items ?? [value]) bases.push(base);
      else throw new Unreadable(line, '"<<" must name a mapping, or a list of them');
    }
    for (const base of bases) {
      merged.size += base.size;
      merged.values += base.values;
      checkSize(merged, near);
      for (const [key, field] of base.fields ?? []) if (!fields.has(key)) fields.set(key, field);
    }
    return fields;
  }

  return read(contents, 2, 1);
}

function scalarOf(node: ParsedNode | null): Partial<Written> {
  const { value = null, source: text = '' } = isScalar(node) ? node : {};
  // JSON has no such numbers, and would lose their digits.
  const lossy = typeof value === 'number' && !(Math.abs(value) <= Number.MAX_SAFE_INTEGER);
  return { scalar: lossy ? text : value, text, size: text.length + 1 };
}

function checkSize({ size, values }: Pick<Written, 'size' | 'values'>, line: number): void {
  if (size <= MAX_SIZE && values <= LIMITS.jsonValues) return;
  const limit = size > MAX_SIZE ? `${MAX_SIZE >> 20} MiB` : `${LIMITS.jsonValues.toLocaleString('en')} values`;
  throw new Unreadable(line, `Its aliases make it larger than ${limit}`);
}

export function valueOf({ scalar, items, fields }: Written): unknown {
  if (fields) return Object.fromEntries([...fields].map(([key, { value }]) => [key, valueOf(value)]));
  return items ? items.map(valueOf) : scalar;
}

/** The scalars of a value that would not print as they were typed, each in its place. Nothing if it has none. */
export function spellingsOf(written: Written | undefined): unknown {
  if (!written) return undefined;
  const { scalar, text, items, fields } = written;
  if (typeof scalar === 'number' || typeof scalar === 'boolean') return text === String(scalar) ? undefined : text;
  const parts = fields ? [...fields].map(([key, { value }]) => [key, value] as const) : [...(items?.entries() ?? [])];
  return withoutBlanks(parts.map(([key, part]) => [key, spellingsOf(part)]));
}

/** What is at a path, and its line; or else the line of the nearest thing that the path leads through. */
export function locate(root: Written, path: readonly PropertyKey[]): { line: number; found: Written | undefined } {
  let [line, found]: [number, Written | undefined] = [root.line, root];
  for (const key of path) {
    const field: { line: number; value: Written } | undefined = found?.fields?.get(String(key));
    found = field?.value ?? found?.items?.[Number(key)];
    line = field?.line ?? found?.line ?? line;
  }
  return { line, found };
}
