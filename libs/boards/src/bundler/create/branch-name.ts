import type { BoardItem } from '@wakeline/domain';

const MAX_BRANCH_CHARS = 100;

/**
 * The name for a new bundle's branch: `bundle/<item>-<item>-…`. A name that is too long lists fewer items, and a name
 * that is taken gets a counter.
 */
export function bundleBranchName(
  items: readonly Pick<BoardItem, 'item'>[],
  isTaken: (branch: string) => boolean,
): string {
  const ids = items.map(({ item }) => item);
  let name = `bundle/${ids.join('-')}`;
  for (let listedCount = ids.length - 1; name.length > MAX_BRANCH_CHARS && listedCount > 0; listedCount--) {
    name = `bundle/${ids.slice(0, listedCount).join('-')}-and-${ids.length - listedCount}-more`;
  }
  if (!isTaken(name)) return name;

  let counter = 2;
  while (isTaken(`${name}-${counter}`)) counter++;
  return `${name}-${counter}`;
}
