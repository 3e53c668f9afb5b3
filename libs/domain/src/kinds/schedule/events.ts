// The schemas of a schedule's events. An event that moves the schedule's next time stores that time. So a replay
// computes no times, and gives the same state after the rules of a time zone have changed.
import { z } from 'zod';
import { Time, type ChangeOf, type Decision } from '../../core/index.js';
import { Timing } from './timing.js';

/** What a firing does if the schedule's last run has not ended. */
export const OverlapPolicy = z.enum(['skip', 'queue', 'cancel', 'allow']);

export const ScheduleSettings = z.object({
  timing: Timing,
  overlap: OverlapPolicy,
  catchUpMs: z.int(),
  /** This is the input of each run's `start`, as JSON text. */
  start: z.string(),
});
export type ScheduleSettings = z.infer<typeof ScheduleSettings>;

const FiringData = z.object({
  time: Time,
  /** This is present if an earlier run had not ended. It says what must happen before this firing's run starts. */
  overlap: z.enum(['queue', 'cancel']).optional(),
});
export type FiringData = z.infer<typeof FiringData>;

/** The times from `time` until just before `nextAt`. `count` says how many they are, and stops at 1,000. */
const PassedTimes = z.object({ time: Time, count: z.int(), nextAt: Time });
export type PassedTimes = z.infer<typeof PassedTimes>;

export const events = {
  /** The schedule was created or changed. `nextAt` is null if it is paused. */
  set: ScheduleSettings.extend({ nextAt: Time.nullable() }),
  /** The schedule fires no more until it is resumed. */
  paused: z.object({ reason: z.string().optional() }),
  /** The schedule fires again, from `nextAt` on. */
  resumed: z.object({ nextAt: Time }),
  /** One of the schedule's times has come, and a run is to be started for it. */
  fired: FiringData.extend({ nextAt: Time }),
  /** A caller asked for a run outside the schedule's times. */
  triggered: FiringData,
  /** Times have passed with no run, because an earlier run had not ended. */
  skipped: PassedTimes,
  /** Times have passed with no run, because they were too long ago to catch up. */
  missed: PassedTimes,
  /** A firing's run was started. */
  started: z.object({ run: z.string(), time: Time }),
  /** A firing's run could not be started. */
  failed: z.object({ run: z.string(), time: Time, error: z.string() }),
  /** The schedule was deleted. Its history and its runs stay, and its id can be set again. */
  deleted: z.object({}),
};

export type ScheduleChange = ChangeOf<typeof events>;
export type ScheduleDecision = Decision<ScheduleChange>;
