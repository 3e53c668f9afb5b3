import { pages } from 'wakeline/browser';
import { usePastTime } from '../routing/moment.js';
import { useRoute } from '../routing/route.js';
import { client } from './client.js';
import { ignoreNotFound } from './errors.js';
import type { QueryResult } from './live-query.js';
import { useLiveQuery } from './use-live-query.js';

export const LIST_PAGE_SIZE = 50;

/** The start of a list. */
export interface PartialList<Item> {
  items: Item[];
  hasMore: boolean;
}

/** A run has `startedAt` where other entities have `createdAt`. */
interface ListedEntity {
  id: string;
  updatedAt: string;
  createdAt?: string;
  startedAt?: string;
}

/** A live list of the first entities of a kind that match the filter, as they were at the moment that is shown. */
export function useEntityList<Item extends ListedEntity>(
  kind: string,
  filter: object = {},
): QueryResult<PartialList<Item>> {
  const at = usePastTime();
  const count = useListLength();

  return useLiveQuery({ kind }, [filter, count], async (freshness) => {
    const items: Item[] = [];
    // One extra entity shows whether there are more.
    const input = { ...freshness, ...filter, limit: LIST_PAGE_SIZE + 1 };
    for await (const page of pages<Item>(client, kind, 'list', input)) {
      const entities = at ? await rewindEntities(kind, page, at) : page;
      items.push(...entities);
      if (items.length > count) break;
    }
    return { items: items.slice(0, count), hasMore: items.length > count };
  });
}

/** How many entities `useEntityList` reads. The address has this number as `shown`. */
export function useListLength(): number {
  return Number(useRoute().params.shown) || LIST_PAGE_SIZE;
}

/**
 * Turns entities as they are now into the entities as they were at a past time. Most kinds' lists can't be queried for
 * the past, so each entity that has changed since that time takes a query of its own.
 */
async function rewindEntities<Item extends ListedEntity>(kind: string, entities: Item[], at: string): Promise<Item[]> {
  const rewind = async (entity: Item): Promise<Item | undefined> => {
    if (entity.updatedAt < at) return entity;
    return (await client.query(kind, 'get', { id: entity.id, at }).catch(ignoreNotFound)) as Item | undefined;
  };

  const existingThen = entities.filter(({ createdAt, startedAt }) => (createdAt ?? startedAt ?? '') <= at);
  const rewound = await Promise.all(existingThen.map(rewind));
  return rewound.filter((entity) => entity !== undefined);
}
