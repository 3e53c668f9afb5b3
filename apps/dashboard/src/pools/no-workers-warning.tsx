import type { ReactNode } from 'react';
import { Callout } from '../ui/callout.js';
import { useHasNoWorkers } from './use-has-no-workers.js';

/** Warns that no worker is running in this pool. It renders nothing if the pool has a worker. */
export function NoWorkersWarning({ pool }: { pool: string }): ReactNode {
  const hasNoWorkers = useHasNoWorkers(pool);
  if (!hasNoWorkers) return null;
  return (
    <Callout tone="attention">
      No worker is running in the pool <strong>{pool}</strong>, so nothing will be written until one starts. Check the
      pool's name.
    </Callout>
  );
}
