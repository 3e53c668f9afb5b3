import { throwInvalid } from '../errors.js';
import { objectOrEmpty, type JsonObject } from '../json-object.js';

/**
 * Picks one branch of a chat application's tree of messages, in which each edit or regenerated reply has made another
 * branch. Returns the nodes from the root to the leaf `leafId`. If the export names no leaf that exists, the last node
 * without a child is the leaf. `parentKey` is the field in which a node has its parent's id.
 */
export function branchTo(leafId: unknown, nodesById: Map<unknown, JsonObject>, parentKey: string): JsonObject[] {
  if (nodesById.size === 0) return [];

  const branch: JsonObject[] = [];
  let node = nodesById.get(nodesById.has(leafId) ? leafId : findLastLeafId(nodesById, parentKey));
  while (node && branch.length <= nodesById.size) {
    branch.push(node);
    node = nodesById.get(node[parentKey]);
  }

  // With a cycle, either no node is a leaf, or the way to the root never ends.
  const hasCycle = branch.length === 0 || branch.length > nodesById.size;
  if (hasCycle) throwInvalid("Its messages are each other's parents");
  return branch.reverse();
}

/** Reads a tree that an export has as an object, with a field for each node's id. */
export function readNodesById(tree: unknown): Map<string, JsonObject> {
  return new Map(Object.entries(objectOrEmpty(tree)).map(([id, node]) => [id, objectOrEmpty(node)]));
}

function findLastLeafId(nodesById: Map<unknown, JsonObject>, parentKey: string): unknown {
  const parentIds = new Set([...nodesById.values()].map((node) => node[parentKey]));
  return [...nodesById.keys()].findLast((id) => !parentIds.has(id));
}
