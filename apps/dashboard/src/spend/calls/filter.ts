// The filters of the list of calls, which the address holds.

import { hrefTo } from '../../routing/navigation.js';
import { useRoute } from '../../routing/route.js';

const FILTER_PARAMS = ['agent', 'model', 'owner', 'run', 'label', 'board', 'item', 'outcome', 'day'] as const;

/** `day` is a UTC day, which takes the place of the period. */
export type CallFilter = Partial<Record<(typeof FILTER_PARAMS)[number], string>>;

/** The filters that the address sets. Empty filters are left out. */
export function useCallFilter(): CallFilter {
  const { params } = useRoute();
  const filter: CallFilter = {};
  for (const name of FILTER_PARAMS) {
    const value = params[name]?.trim();
    if (value) filter[name] = value;
  }
  return filter;
}

/** A link to the calls that match, however long ago they were made. */
export function hrefToAllCalls(filter: CallFilter): string {
  return hrefTo('calls', { ...filter, period: 'all' });
}
