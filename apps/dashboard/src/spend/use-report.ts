import { readAll, SPEND_GROUPS, type SpendRow } from 'wakeline/browser';
import { client } from '../api/client.js';
import type { QueryResult } from '../api/live-query.js';
import { readFirst } from '../api/read-first.js';
import { useListLength, type PartialList } from '../api/use-entity-list.js';
import { useLiveQuery } from '../api/use-live-query.js';
import { useRoute } from '../routing/route.js';
import { rangeOf, usePeriod, type TimeRange } from './period.js';

export type SpendGroup = (typeof SPEND_GROUPS)[number];

/** What was spent in a period. */
export interface Report {
  range: TimeRange;
  /** The days that have calls, in order. */
  days: SpendRow[];
  by: SpendGroup;
  groups: PartialList<SpendRow>;
}

/** What the table groups calls by. The address has it as `by`. */
export function useSpendGroup(): SpendGroup {
  const { params } = useRoute();
  return SPEND_GROUPS.find((group) => group === params.by) ?? 'agent';
}

/** The report that the address asks for, kept live. */
export function useReport(): QueryResult<Report> {
  const { at } = useRoute().params;
  const period = usePeriod();
  const by = useSpendGroup();
  const count = useListLength();

  return useLiveQuery({ kind: 'call' }, [period, by, count], async (freshness) => {
    const range = rangeOf(period, at);
    const [days, groups] = await Promise.all([
      readAll<SpendRow>(client, 'spend', 'list', { ...freshness, ...range, by: 'day' }),
      readFirst<SpendRow>('spend', { ...freshness, ...range, by }, count),
    ]);
    return { range, days: days.items, by, groups };
  });
}
