import { pages, type FollowFilter, type HistoryItem } from 'wakeline/browser';
import type { List } from '../live/list.js';
import { useLoad, type Loaded } from '../live/load.js';
import { client } from '../live/session.js';

const MOST_ON_A_PAGE = 1000;

export type EventFilter = FollowFilter & { at?: number | string | undefined };

/** The newest `count` events that match. After the first read, only newer events are asked for. */
export function useLatestEvents(filter: EventFilter, count: number): Loaded<List<HistoryItem>> {
  const watch = filter.at === undefined ? { kind: filter.kind ?? '*', id: filter.id } : { id: filter.id };
  return useLoad<List<HistoryItem>>(watch, [filter, count], async (fresh, before) => {
    const after = before?.items[0]?.position;
    const input = { ...fresh, ...filter, after, newestFirst: true, limit: Math.min(count + 1, MOST_ON_A_PAGE) };
    const items: HistoryItem[] = [];
    for await (const page of pages<HistoryItem>(client, 'event', 'list', input)) {
      items.push(...page);
      if (items.length > count) break;
    }
    items.push(...(before?.items ?? []));
    return { items: items.slice(0, count), more: items.length > count || before?.more === true };
  });
}
