import type { Page } from '@wakeline/domain';

/** Follows a list's cursor to its end. */
export async function readAllPages<T>(readPage: (cursor: string | undefined) => Promise<Page<T>>): Promise<T[]> {
  const items: T[] = [];
  let cursor: string | null | undefined;
  while (cursor !== null) {
    const page: Page<T> = await readPage(cursor);
    items.push(...page.items);
    cursor = page.next;
  }
  return items;
}
