import { useEffect, useState } from 'react';
import { usePastTime } from '../routing/moment.js';
import { LiveQuery, type QueryResult, type ReadFunction, type Watch } from './live-query.js';
import { useCountIfStale } from './stale-queries.js';

/** A result, with the entity and the moment that it was read for. */
type LabelledResult<T> = QueryResult<T> & { id?: string | undefined; at?: string | undefined };

/**
 * The way that pages load data.
 * It calls `read`, and calls it again whenever `watch` says that the data may have changed.
 *
 * `read` must depend only on `watch`, `inputs` and the moment that is shown, since only a change of those restarts the
 * query. During a restart the last result stays, unless `watch.id` has changed.
 */
export function useLiveQuery<T>(watch: Watch, inputs: unknown[], read: ReadFunction<T>): QueryResult<T> {
  const { kind, id, pollMs } = watch;
  const at = usePastTime();
  const [lastResult, setLastResult] = useState<LabelledResult<T>>({});
  useCountIfStale(lastResult);

  useEffect(() => {
    const isPast = at !== undefined;
    const query = new LiveQuery(watch, isPast, read, (result) => setLastResult({ id, at, ...result }));
    return query.start();
  }, [String(kind), id, at, pollMs, JSON.stringify(inputs)]);

  return lastResult.id === id ? lastResult : {};
}
