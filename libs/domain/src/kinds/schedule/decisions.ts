// The decisions of the commands by which a person manages a schedule.
import type { z } from 'zod';
import { canonicalJson, durationMsOf, emit, refuse, unchanged } from '../../core/index.js';
import type { DecisionContext, Refusal } from '../../core/index.js';
import { refuseUnknownBlueprint } from '../run/start.js';
import type { ScheduleDecision, ScheduleSettings } from './events.js';
import type { LastRunFact } from './facts.js';
import { overlapOf } from './firing.js';
import type { PauseScheduleInput, SetScheduleInput } from './inputs.js';
import { isQueueHeld, MAX_PENDING_FIRINGS, type ScheduleRecord } from './state.js';
import { firstTimeAfter, type Timing } from './timing.js';

const DEFAULT_TIMEZONE = 'UTC';

/** Creates a schedule, or replaces its settings. A paused schedule stays paused. */
export function set(
  schedule: ScheduleRecord | undefined,
  input: SetScheduleInput,
  { id, nowMs, facts }: DecisionContext<{ isBlueprintMissing: boolean }>,
): ScheduleDecision {
  if (facts.isBlueprintMissing) return refuseUnknownBlueprint(input.start.blueprint, input.start.version);

  const existing = schedule?.state === 'deleted' ? undefined : schedule;
  if (input.ifRevision !== undefined && hasChangedSince(existing, input.ifRevision)) {
    return refuse(
      'changed',
      `Somebody else has set or deleted ${id} meanwhile, so nothing was saved; look at it again`,
    );
  }

  const settings = {
    timing: timingOf(input, existing, nowMs),
    overlap: input.overlap,
    catchUpMs: durationMsOf(input.catchUp),
    start: JSON.stringify(input.start),
  };
  if (existing && isSame(settingsOf(existing), settings)) return unchanged;

  // A change that leaves the timing as it is must not lose a firing that is due just now.
  const keepsNextTime = existing && (existing.state === 'paused' || isSame(existing.timing, settings.timing));
  const nextAt = keepsNextTime ? existing.nextAt : firstTimeAfter(settings.timing, nowMs);
  return emit({ name: 'set', data: { ...settings, nextAt } });
}

/** Each firing raises the revision too, and only a later `set` is a change that a caller could overwrite. */
function hasChangedSince(existing: ScheduleRecord | undefined, revision: number): boolean {
  return existing ? existing.setRevision > revision : revision !== 0;
}

/** An interval is counted from when it was first set, so setting the same interval again doesn't put off a firing. */
function timingOf(input: SetScheduleInput, existing: ScheduleRecord | undefined, nowMs: number): Timing {
  const { cron = '', timezone = DEFAULT_TIMEZONE, every } = input;
  if (every === undefined) return { cron: cron.trim(), timezone };

  const everyMs = durationMsOf(every);
  const earlier = existing?.timing;
  const isSameInterval = earlier && 'everyMs' in earlier && earlier.everyMs === everyMs;
  return isSameInterval ? earlier : { everyMs, since: new Date(nowMs).toISOString() };
}

function settingsOf({ timing, overlap, catchUpMs, start }: ScheduleRecord): ScheduleSettings {
  return { timing, overlap, catchUpMs, start };
}

function isSame(a: object, b: object): boolean {
  return canonicalJson(a) === canonicalJson(b);
}

export function pause(schedule: ScheduleRecord, input: z.output<typeof PauseScheduleInput>): ScheduleDecision {
  if (schedule.state === 'deleted') return refuseDeleted(schedule);
  return schedule.state === 'paused' ? unchanged : emit({ name: 'paused', data: input });
}

/** The times that have passed during the pause are not caught up. */
export function resume(schedule: ScheduleRecord, _input: unknown, { nowMs }: DecisionContext): ScheduleDecision {
  if (schedule.state === 'deleted') return refuseDeleted(schedule);
  if (schedule.state === 'active') return unchanged;
  return emit({ name: 'resumed', data: { nextAt: firstTimeAfter(schedule.timing, nowMs) } });
}

/** Fires now, even during a pause. The overlap policy applies, and a firing that it would skip is refused. */
export function trigger(
  schedule: ScheduleRecord,
  _input: unknown,
  { nowMs, facts }: DecisionContext<LastRunFact>,
): ScheduleDecision {
  const { id, state, pending, lastRun } = schedule;
  if (state === 'deleted') return refuseDeleted(schedule);
  if (isQueueHeld(schedule)) return refuse('queue_held', `${id} has queued firings, which wait until it is resumed`);
  if (pending.length >= MAX_PENDING_FIRINGS) {
    return refuse('queue_full', `${id} has ${MAX_PENDING_FIRINGS} queued firings, which is the limit`);
  }

  const overlap = overlapOf(schedule, pending.length > 0 || facts.isLastRunUnfinished);
  if (overlap === 'skip') {
    const unfinishedRun = pending.at(-1)?.run ?? lastRun;
    return refuse('overlap', `The run ${unfinishedRun} has not ended, and ${id} skips a firing that would overlap it`);
  }
  return emit({ name: 'triggered', data: { time: new Date(nowMs).toISOString(), overlap } });
}

export function deleteSchedule({ state }: ScheduleRecord): ScheduleDecision {
  return state === 'deleted' ? unchanged : emit({ name: 'deleted', data: {} });
}

function refuseDeleted({ id }: ScheduleRecord): Refusal {
  return refuse('deleted', `The schedule ${id} was deleted`, 'not_found');
}
