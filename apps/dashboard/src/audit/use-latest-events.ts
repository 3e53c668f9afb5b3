import { pages, type FollowFilter, type HistoryItem } from 'wakeline/browser';
import { client } from '../api/client.js';
import type { QueryResult } from '../api/live-query.js';
import type { PartialList } from '../api/use-entity-list.js';
import { useLiveQuery } from '../api/use-live-query.js';

/** The most events that the server returns for one request. */
const MAX_PAGE_SIZE = 1000;

/** With `at`, a time or a position in the log, only the events up to that moment match. */
export type EventFilter = FollowFilter & { at?: number | string | undefined };

/**
 * A live list of the newest `count` events that match, newest first.
 * After the first read, only newer events are requested.
 */
export function useLatestEvents(filter: EventFilter, count: number): QueryResult<PartialList<HistoryItem>> {
  // A list that ends at a fixed moment gains no events. With no kind to watch, it is read again only after an erasure.
  const { kind = '*', id, at } = filter;
  const watch = at === undefined ? { kind, id } : { id, showsAnyEvent: true };

  return useLiveQuery<PartialList<HistoryItem>>(watch, [filter, count], async (freshness, previous) => {
    const after = previous?.items[0]?.position;
    // One extra event shows whether there are more.
    const limit = Math.min(count + 1, MAX_PAGE_SIZE);
    const input = { ...freshness, ...filter, after, newestFirst: true, limit };

    const newItems: HistoryItem[] = [];
    for await (const page of pages<HistoryItem>(client, 'event', 'list', input)) {
      newItems.push(...page);
      if (newItems.length > count) break;
    }

    const items = [...newItems, ...(previous?.items ?? [])];
    return { items: items.slice(0, count), hasMore: items.length > count || previous?.hasMore === true };
  });
}
