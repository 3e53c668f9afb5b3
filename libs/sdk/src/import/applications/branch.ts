import { isObject } from '@wakeline/domain';
import { invalid, type Fields } from '../fields.js';

/** The objects in a list. Exports leave a list out, or write null, where it is empty. */
export function objectsIn(list: unknown): Fields[] {
  return Array.isArray(list) ? list.filter(isObject) : [];
}

export function fieldsOf(value: unknown): Fields {
  return isObject(value) ? value : {};
}

/**
 * The nodes from the root of a tree of messages to a leaf. Each edit or regenerated reply has made another branch.
 * If the export names no leaf, it is the last node that has no child.
 */
export function branchTo(leaf: unknown, nodes: Map<unknown, Fields>, parentKey: string): Fields[] {
  const parents = new Set([...nodes.values()].map((node) => node[parentKey]));
  const last = nodes.has(leaf) ? leaf : [...nodes.keys()].findLast((id) => !parents.has(id));
  const branch: Fields[] = [];
  for (let node = nodes.get(last); node; node = nodes.get(node[parentKey])) {
    branch.push(node);
    if (branch.length > nodes.size) break;
  }
  if (nodes.size > 0 && (branch.length === 0 || branch.length > nodes.size))
    invalid("Its messages are each other's parents");
  return branch.reverse();
}
