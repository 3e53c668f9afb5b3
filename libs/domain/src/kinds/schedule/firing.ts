// A schedule's timer, which decides what becomes of each time that is due: it fires, is skipped, or was missed.
import { emitAll, unchanged, type DecisionContext, type Timer } from '../../core/index.js';
import type { FiringData, PassedTimes, ScheduleChange, ScheduleDecision } from './events.js';
import type { LastRunFact } from './facts.js';
import { MAX_PENDING_FIRINGS, type ActiveSchedule, type ScheduleRecord } from './state.js';
import { firstTimeAfter, timesAfter, type Timing } from './timing.js';

/** The sweeper always comes a little late, so a firing that is no later than this is on time, whatever `catchUp` is. */
const ON_TIME_MS = 3000;
/** A decision may give no more events than this. The next decision goes on with any further times. */
const MAX_EVENTS = 16;
/** Counting the times of a long outage one by one must not hold up lifecycle. */
const MAX_COUNTED_TIMES = 1000;

type TimerChange = Extract<ScheduleChange, { name: 'fired' | 'skipped' | 'missed' }>;

export function timers(schedule: ScheduleRecord): Timer<ScheduleChange, LastRunFact>[] {
  if (schedule.state !== 'active' || schedule.pending.length >= MAX_PENDING_FIRINGS) return [];
  return [{ dueMs: Date.parse(schedule.nextAt), decide: (context) => decideDueTimes(schedule, context) }];
}

/** Decides the times that are due, oldest first. There are several only after an outage. */
function decideDueTimes(schedule: ActiveSchedule, { nowMs, facts }: DecisionContext<LastRunFact>): ScheduleDecision {
  const changes: TimerChange[] = [];
  let time = schedule.nextAt;
  let pendingCount = schedule.pending.length;
  while (Date.parse(time) <= nowMs && changes.length < MAX_EVENTS && pendingCount < MAX_PENDING_FIRINGS) {
    const change = decideTime(schedule, time, nowMs, pendingCount > 0 || facts.isLastRunUnfinished);
    changes.push(change);
    if (change.name === 'fired') pendingCount++;
    time = change.data.nextAt;
  }

  const [first, ...rest] = changes;
  return first ? emitAll([first, ...rest], schedule.origin) : unchanged;
}

function decideTime(schedule: ScheduleRecord, time: string, nowMs: number, hasUnfinishedRun: boolean): TimerChange {
  const { timing, catchUpMs } = schedule;
  const timeMs = Date.parse(time);
  const windowStartMs = nowMs - Math.max(catchUpMs, ON_TIME_MS);
  if (timeMs < windowStartMs) return { name: 'missed', data: passTimes(timing, time, windowStartMs - 1) };

  const overlap = overlapOf(schedule, hasUnfinishedRun);
  if (overlap === 'skip') return { name: 'skipped', data: passTimes(timing, time, nowMs) };
  return { name: 'fired', data: { time, overlap, nextAt: firstTimeAfter(timing, timeMs) } };
}

/** What a firing must do about an earlier run. It is undefined if the firing's run can simply start. */
export function overlapOf({ overlap }: ScheduleRecord, hasUnfinishedRun: boolean): FiringData['overlap'] | 'skip' {
  return hasUnfinishedRun && overlap !== 'allow' ? overlap : undefined;
}

/** Passes over one time, and over all the later times up to `throughMs`. */
function passTimes(timing: Timing, time: string, throughMs: number): PassedTimes {
  let count = 1;
  for (const later of timesAfter(timing, Date.parse(time))) {
    if (Date.parse(later) > throughMs || count === MAX_COUNTED_TIMES) break;
    count++;
  }
  return { time, count, nextAt: firstTimeAfter(timing, throughMs) };
}
