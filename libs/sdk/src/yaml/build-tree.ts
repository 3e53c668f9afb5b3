import { LIMITS, quote } from '@wakeline/domain';
import { isAlias, isMap, isScalar, isSeq, type ParsedNode, type YAMLMap } from 'yaml';
import { parseDocument, type LineAt } from './parse-document.js';
import { tooDeepError, YamlError } from './yaml-error.js';
import type { YamlField, YamlNode } from './yaml-node.js';

const MIB = 1024 * 1024;
/** @limit runs A YAML file with its aliases spelled out. */
const MAX_EXPANDED_CHARS = 2 * 1024 * 1024;
/** The file's root is one level inside the input of the command that will carry it. */
const ROOT_LEVEL = 2;

/**
 * Parses YAML or JSON into nodes that know their lines and spellings, and resolves aliases and `<<` merges. An alias
 * shares its anchor's node, and so costs no more than its name. That is how a small file whose aliases would expand to
 * gigabytes (a "YAML bomb") is refused before it grows.
 */
export function buildYamlTree(text: string): YamlNode {
  const { contents, lineAt } = parseDocument(text);
  return new TreeBuilder(lineAt).buildNode(contents, ROOT_LEVEL, 1);
}

class TreeBuilder {
  /** The node of each anchor so far. The value is undefined while that node is still being built. */
  private readonly anchors = new Map<string, YamlNode | undefined>();
  /** The size of all that `<<` has merged. A merge copies fields, so the total is limited too. */
  private readonly mergedSize = { chars: 0, valueCount: 0 };

  constructor(private readonly lineAt: LineAt) {}

  /** A value that was left out has no parsed node, and gets `fallbackLine` as its line. */
  buildNode(parsed: ParsedNode | null, level: number, fallbackLine: number): YamlNode {
    const line = parsed ? this.lineAt(parsed.range[0]) : fallbackLine;
    if (level > LIMITS.nesting) throw tooDeepError(line);
    if (isAlias(parsed)) return this.resolveAlias(parsed.source, level, line);

    if (parsed?.anchor) this.anchors.set(parsed.anchor, undefined);
    const node = this.buildValue(parsed, level, line);
    checkSize(node, line);
    if (parsed?.anchor) this.anchors.set(parsed.anchor, node);
    return node;
  }

  private resolveAlias(name: string, level: number, line: number): YamlNode {
    const node = this.anchors.get(name);
    if (!node) {
      const problem = this.anchors.has(name) ? 'is inside its own anchor' : 'has no anchor before it';
      throw new YamlError(line, `The alias ${quote(`*${name}`)} ${problem}`);
    }
    if (level + node.depth > LIMITS.nesting) throw tooDeepError(line);
    return node;
  }

  private buildValue(parsed: ParsedNode | null, level: number, line: number): YamlNode {
    const node: YamlNode = { line, chars: 1, valueCount: 1, depth: 0 };
    if (isSeq(parsed)) {
      node.items = parsed.items.map((item) => this.buildNode(item, level + 1, line));
      for (const item of node.items) addChildSize(node, item);
      return node;
    }
    if (isMap(parsed)) {
      node.fields = this.buildFields(parsed, level, line);
      for (const [key, { value }] of node.fields) addChildSize(node, value, key);
      return node;
    }
    return { ...node, ...readScalar(parsed) };
  }

  private buildFields(mapping: YAMLMap.Parsed, level: number, mappingLine: number): Map<string, YamlField> {
    const fields = new Map<string, YamlField>();
    const mergedMappings: YamlNode[] = [];

    for (const pair of mapping.items) {
      const { text: key, line } = this.buildNode(pair.key, level, mappingLine);
      // In quotes, `<<` is an ordinary key.
      const isMerge = key === '<<' && isScalar(pair.key) && pair.key.type === 'PLAIN';
      const value = this.buildNode(pair.value, isMerge ? level : level + 1, line);
      checkKey(key, line, fields);

      if (isMerge) {
        for (const merged of mappingsToMerge(value, line)) mergedMappings.push(merged);
      } else {
        fields.set(key, { line, value });
      }
    }

    for (const merged of mergedMappings) this.mergeInto(fields, merged, mappingLine);
    return fields;
  }

  /** A mapping's own fields win over merged fields, and an earlier merge wins over a later merge. */
  private mergeInto(fields: Map<string, YamlField>, merged: YamlNode, line: number): void {
    this.mergedSize.chars += merged.chars;
    this.mergedSize.valueCount += merged.valueCount;
    checkSize(this.mergedSize, line);

    for (const [key, field] of merged.fields ?? []) {
      if (!fields.has(key)) fields.set(key, field);
    }
  }
}

function readScalar(parsed: ParsedNode | null): Pick<YamlNode, 'scalar' | 'text' | 'chars'> {
  const { value = null, source: text = '' } = isScalar(parsed) ? parsed : {};
  // JSON has no NaN or infinity, and would lose the digits of a very large number. So these stay text.
  const isUnsafeNumber =
    typeof value === 'number' && (Number.isNaN(value) || Math.abs(value) > Number.MAX_SAFE_INTEGER);
  return { scalar: isUnsafeNumber ? text : value, text, chars: text.length + 1 };
}

function addChildSize(parent: YamlNode, child: YamlNode, key = ''): void {
  parent.chars += key.length + child.chars;
  parent.valueCount += child.valueCount;
  parent.depth = Math.max(parent.depth, child.depth + 1);
}

function mappingsToMerge(value: YamlNode, line: number): YamlNode[] {
  const mappings = value.items ?? [value];
  if (!mappings.every(({ fields }) => fields)) throw new YamlError(line, '"<<" must name a mapping, or a list of them');
  return mappings;
}

function checkKey(key: string | undefined, line: number, earlierFields: Map<string, YamlField>): asserts key is string {
  if (key === undefined) throw new YamlError(line, 'A key must be plain text; put a text with braces in quotes');
  if (key === '__proto__') throw new YamlError(line, 'The key "__proto__" is reserved');

  const duplicate = earlierFields.get(key);
  if (duplicate) throw new YamlError(line, `The key ${quote(key)} is also on line ${duplicate.line}`);
}

function checkSize({ chars, valueCount }: Pick<YamlNode, 'chars' | 'valueCount'>, line: number): void {
  if (chars > MAX_EXPANDED_CHARS) {
    throw new YamlError(line, `Its aliases make it larger than ${MAX_EXPANDED_CHARS / MIB} MiB`);
  }
  if (valueCount > LIMITS.jsonValues) {
    throw new YamlError(line, `Its aliases make it larger than ${LIMITS.jsonValues.toLocaleString('en')} values`);
  }
}
