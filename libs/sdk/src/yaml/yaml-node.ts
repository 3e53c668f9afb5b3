import { withoutBlanks } from '@wakeline/domain';

/**
 * A value of a YAML or JSON file, with the line that it is on and the text that was typed for it. A node is a scalar, a
 * list or a mapping. An alias is the same node as its anchor, so the sizes are those with every alias expanded.
 */
export interface YamlNode {
  line: number;
  /** About how many characters the node has. */
  chars: number;
  /** How many values the node has, including itself. */
  valueCount: number;
  /** How many levels of lists and mappings the node has. */
  depth: number;
  /** A scalar's value, such as 1.1. */
  scalar?: unknown;
  /** A scalar as it was typed, such as `1.10`. */
  text?: string;
  items?: YamlNode[];
  fields?: Map<string, YamlField>;
}

export interface YamlField {
  /** The line of the field's key. */
  line: number;
  value: YamlNode;
}

/** The value as `JSON.parse` would give it. */
export function toPlainValue({ scalar, items, fields }: YamlNode): unknown {
  if (fields) return Object.fromEntries([...fields].map(([key, { value }]) => [key, toPlainValue(value)]));
  return items ? items.map(toPlainValue) : scalar;
}

/**
 * The typed text of each number or boolean that would print differently, such as `1.10` or `True`. The texts are in
 * nested objects, under the same keys and indexes as their values. It is undefined if the node has no such scalar.
 */
export function spellingsOf(node: YamlNode | undefined): unknown {
  if (!node) return undefined;

  const { scalar, text, items = [], fields } = node;
  if (typeof scalar === 'number' || typeof scalar === 'boolean') return text === String(scalar) ? undefined : text;
  if (fields) return withoutBlanks([...fields].map(([key, { value }]) => [key, spellingsOf(value)]));
  return withoutBlanks(items.map((item, index) => [index, spellingsOf(item)]));
}

/** Finds the node at a path, and its line. If there is no such node, the line is that of the last node on the way. */
export function locate(root: YamlNode, path: readonly PropertyKey[]): { line: number; node: YamlNode | undefined } {
  let node: YamlNode | undefined = root;
  let { line } = root;
  for (const key of path) {
    const field: YamlField | undefined = node?.fields?.get(String(key));
    node = field?.value ?? node?.items?.[Number(key)];
    line = field?.line ?? node?.line ?? line;
  }
  return { line, node };
}
