import { useLoad } from './load.js';
import { useAt } from './route.js';
import { client } from './session.js';

const CHECK_EVERY_MS = 3000;

/** Whether no worker serves the pool now. Pools are not declared, so a mistyped name is only a pool without workers. */
export function useIsUnserved(pool: string): boolean {
  const at = useAt();
  const { data: workers } = useLoad({ id: pool, everyMs: CHECK_EVERY_MS }, [], async () => {
    if (at) return undefined;
    // Naming echo spares the pool's real provider a check every few seconds.
    const validation = await client.settings.validate(pool, { provider: 'echo' });
    return validation.workers;
  });
  return workers === 0;
}
