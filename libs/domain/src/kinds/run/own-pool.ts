import { MAX_ID_CHARS } from '../../core/index.js';

/**
 * The id of the pool for a run that has a worker of its own, as under `wakeline run`.
 * No shared worker serves this pool, so none of them claims the run.
 */
export function ownPool(runId: string): string {
  return `run-${runId}`.slice(0, MAX_ID_CHARS);
}
