// Starts the runs of a schedule's firings. A firing is in the log before its run is started, and the firing names the
// run's id. So any replica can finish the job after a crash, and two replicas that both try start the same run.
import { catchRefusal, emit, isError, shorten, unchanged } from '../../core/index.js';
import type { Effects, Outbox, OutboxItem } from '../../core/index.js';
import { cancelUnlessEnded } from '../run/operator-decisions.js';
import { startOnce } from '../run/start.js';
import { RUN } from '../run/state.js';
import type { ScheduleDecision } from './events.js';
import { isRunUnfinished } from './facts.js';
import { isQueueHeld, type PendingFiring, type ScheduleRecord } from './state.js';
import { startOf } from './summary.js';

export interface Receipt {
  run: string;
  /** Why the run could not be started. */
  error?: string;
}

export const firingOutbox: Outbox<ScheduleRecord, PendingFiring & OutboxItem, Receipt> = {
  pendingItems,
  deliver,
  settle,
};

/** Only the oldest firing is delivered, so that the runs start in order, and each firing knows the run before it. */
function pendingItems(schedule: ScheduleRecord): (PendingFiring & OutboxItem)[] {
  const [firing] = schedule.pending;
  if (!firing || isQueueHeld(schedule)) return [];
  return [{ ...firing, key: firing.run, dueMs: Date.parse(firing.recordedAt) }];
}

async function deliver(
  firing: PendingFiring,
  schedule: ScheduleRecord,
  effects: Effects,
): Promise<Receipt | undefined> {
  const { run, time, cause, overlap } = firing;
  const { id, lastRun } = schedule;
  if (overlap && lastRun && (await isRunUnfinished(effects, lastRun))) {
    if (overlap === 'queue') return undefined;
    const reason = `The schedule ${id} fired again, for the run ${run}`;
    const cancelled = await effects.send(RUN, lastRun, cancelUnlessEnded, { reason });
    // A workflow compensates its steps before it ends.
    if (!cancelled.state.outcome) return undefined;
  }

  try {
    const origin = { schedule: id, scheduledAt: time, startedBy: schedule.setBy, cause };
    await effects.send(RUN, run, startOnce, { ...startOf(schedule), ...origin });
    return { run };
  } catch (error) {
    // During an upgrade, a replica of the newer release can start the run that this replica can't.
    if (isError(error, 'newer_event')) throw error;
    return { run, error: shorten(catchRefusal(error).message) };
  }
}

function settle({ pending }: ScheduleRecord, { run, error }: Receipt): ScheduleDecision {
  const firing = pending.find((firing) => firing.run === run);
  if (!firing) return unchanged;

  const { time, cause } = firing;
  if (error === undefined) return emit({ name: 'started', data: { run, time } }, cause);
  return emit({ name: 'failed', data: { run, time, error } }, cause);
}
