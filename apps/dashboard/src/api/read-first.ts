import { pages } from 'wakeline/browser';
import { client } from './client.js';
import type { PartialList } from './use-entity-list.js';

/** The most items that the server returns for one request. */
const MAX_PAGE_SIZE = 1000;

/** Reads the first `count` items of a kind's list. */
export async function readFirst<Item>(kind: string, filter: object, count: number): Promise<PartialList<Item>> {
  const items: Item[] = [];
  // One extra item shows whether there are more.
  const input = { ...filter, limit: Math.min(count + 1, MAX_PAGE_SIZE) };
  for await (const page of pages<Item>(client, kind, 'list', input)) {
    items.push(...page);
    if (items.length > count) break;
  }
  return { items: items.slice(0, count), hasMore: items.length > count };
}
