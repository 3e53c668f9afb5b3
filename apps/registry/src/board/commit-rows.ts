import type { BoardChange, BoardRecord } from '@wakeline/domain';
import type { Link } from '@wakeline/log';
import type { CollectionTables } from './tables.js';

/** The rows by which `wakeline why COMMIT` finds the bundle and the item of each commit that one event records. */
export function commitRowsOf(
  before: BoardRecord | undefined,
  after: BoardRecord,
  link: Link,
): CollectionTables['commits'][] {
  const { id, event } = link;
  const { name, data } = link.change as BoardChange;
  if (name !== 'bundled' && name !== 'revised' && name !== 'merged') return [];
  const bundle = after.bundles.find((candidate) => candidate.bundle === data.bundle);
  // A fast-forward makes no merge commit. The base is then at one item's own commit, which must not stand for all
  // items.
  if (name === 'merged' && data.commit === bundle?.head) return [];

  const items = before?.items.filter(({ item }) => bundle?.items.includes(item)) ?? [];
  // `added` is the board's revision at which the item was added, and is the item's key in its row's name.
  return items.flatMap(({ item, added, agent, branch, commit: landed, since }) => {
    const commits = name === 'merged' ? [data.commit] : commitsOfItem(data.commits, item);
    const bundledAt = name === 'bundled' ? event.time : since;
    const json = JSON.stringify({ item, agent, branch, landed, bundledAt });
    return commits.map((commit) => ({ id, commit, bundle: `${id} ${data.bundle}`, item: `${id} ${added}`, json }));
  });
}

function commitsOfItem(commitsByItem: Record<string, string[]> | undefined, item: string): string[] {
  // An item may be named like a property that every object inherits, such as `constructor`.
  if (!commitsByItem || !Object.hasOwn(commitsByItem, item)) return [];
  return commitsByItem[item] ?? [];
}
