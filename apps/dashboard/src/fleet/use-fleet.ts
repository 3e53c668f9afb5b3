import { useEffect, useState } from 'react';
import { subscribeToLog } from '../api/live-events.js';
import type { QueryResult } from '../api/live-query.js';
import { useCountIfStale } from '../api/stale-queries.js';
import { usePastTime } from '../routing/moment.js';
import { FleetCache, type Fleet } from './fleet-cache.js';

/** All agents that are not retired, at the moment that is shown. In the present, the result follows the log. */
export function useFleet(): QueryResult<Fleet> {
  const at = usePastTime();
  const [result, setResult] = useState<QueryResult<Fleet> & { at?: string | undefined }>({});
  useEffect(() => watchFleet(at, (update) => setResult({ ...update, at })), [at]);
  useCountIfStale(result);
  return result;
}

/**
 * Starts a cache of the fleet, and replaces it whenever events may have been missed.
 * Returns a function that stops watching.
 */
function watchFleet(at: string | undefined, onUpdate: (result: QueryResult<Fleet>) => void): () => void {
  let cache: FleetCache | undefined;
  const unsubscribe = subscribeToLog({
    onReset(position) {
      const isReplacement = cache !== undefined;
      cache?.stop();
      cache = new FleetCache(at, onUpdate, isReplacement);
      void cache.run(position);
    },
    onEvent(item, { kind, id }) {
      if (kind === 'agent' && !at) cache?.applyEvent(id, item);
    },
  });

  return () => {
    unsubscribe();
    cache?.stop();
  };
}
