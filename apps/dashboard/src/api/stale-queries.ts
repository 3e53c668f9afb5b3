import { useEffect } from 'react';
import { usePastTime } from '../routing/moment.js';
import { Store } from '../state/store.js';

/**
 * How many queries still show data of another moment than the one in the address, as they do just after a rewind.
 * While there are any, the shell disables the page, so that nobody acts on that data.
 */
export const staleQueryCount = new Store(0);

/** Counts this result in `staleQueryCount` for as long as it has data that was read for another moment. */
export function useCountIfStale(result: { data?: unknown; at?: string | undefined }): void {
  const shownAt = usePastTime();
  const isStale = result.at !== shownAt && result.data !== undefined;

  useEffect(() => {
    if (!isStale) return undefined;
    staleQueryCount.set(staleQueryCount.value + 1);
    return () => staleQueryCount.set(staleQueryCount.value - 1);
  }, [isStale]);
}
