import { client } from '../api/client.js';
import { useLiveQuery } from '../api/use-live-query.js';
import { useIsPast } from '../routing/moment.js';

const POLL_INTERVAL_MS = 3000;

/**
 * Whether the pool is known to have no worker now. It is false while that loads, and in the past.
 * Pools are not declared anywhere, so a mistyped name is not an error: it only names a pool without workers.
 */
export function useHasNoWorkers(pool: string): boolean {
  const isPast = useIsPast();
  const { data: workerCount } = useLiveQuery({ id: pool, pollMs: POLL_INTERVAL_MS }, [], async () => {
    if (isPast) return undefined;
    // A validation counts the workers that answer. Naming the built-in `echo` spares the real provider these checks.
    const validation = await client.settings.validate(pool, { provider: 'echo' });
    return validation.workers;
  });
  return workerCount === 0;
}
