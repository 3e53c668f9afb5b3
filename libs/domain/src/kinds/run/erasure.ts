import { emit, refuse, type Erasure } from '../../core/index.js';
import type { RunDecision } from './events.js';
import { runStateOf, type RunRecord } from './state.js';

export const runErasure: Erasure<RunRecord> = {
  tombstone: 'deleted',
  statusOf: ({ erasure }) => erasure ?? null,
  isHiddenByView: true,
  retention: { verb: 'delete', finishedAt: (run) => (isFamilySettled(run) ? run.endedAt : null) },
};

/** A run's children are runs of their own, and stay. */
export function deleteRun(run: RunRecord): RunDecision {
  const { id, outcome } = run;
  if (!outcome) {
    return refuse('not_finished', `${id} is ${runStateOf(run)}; cancel it, or let it end, before you delete it`);
  }
  if (!isFamilySettled(run)) {
    return refuse('not_finished', `${id} has yet to end its children, or to report to its parent; try again shortly`);
  }
  return emit({ name: 'deleted', data: { outcome } });
}

/** A parent would wait for ever for a child that was deleted before it had reported. */
function isFamilySettled({ flow }: RunRecord): boolean {
  return flow.waits.length === 0 && (flow.parent === null || flow.hasReportedToParent);
}
