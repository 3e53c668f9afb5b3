import { z } from 'zod';
import { Id, Time } from '../../core/index.js';
import { OverlapPolicy } from './events.js';
import { ScheduledStart } from './inputs.js';
import { FiringOutcome, LastFiring, type ScheduleRecord } from './state.js';

/** A schedule as the API shows it. */
export const ScheduleSummary = z.object({
  id: Id,
  state: z.enum(['active', 'paused', 'deleted']),
  cron: z.string().nullable().describe('Null for a schedule with an interval'),
  timezone: z.string().nullable(),
  everyMs: z.int().nullable().describe('Null for a schedule with a cron expression'),
  overlap: OverlapPolicy,
  catchUpMs: z.int(),
  start: ScheduledStart,
  nextAt: Time.nullable().describe('The next firing. Null unless the schedule is active'),
  pauseReason: z.string().nullable(),
  pending: z.int().describe('How many firings wait for their runs to start'),
  lastRun: z.string().nullable().describe('The run that the schedule started last'),
  lastFiring: LastFiring.nullable().describe('The firing whose outcome was recorded last'),
  lastLostFiring: LastFiring.nullable().describe('The last firing that was missed, or that failed'),
  totals: z.record(FiringOutcome, z.int()).describe('How many firings have had each outcome'),
  setBy: z.string(),
  createdAt: Time,
  updatedAt: Time,
  revision: z.int(),
});
export type ScheduleSummary = z.infer<typeof ScheduleSummary>;

export function summarize(schedule: ScheduleRecord): ScheduleSummary {
  const { id, state, timing, overlap, catchUpMs, nextAt, pauseReason, lastRun, lastFiring, totals } = schedule;
  const { setBy, createdAt, updatedAt, revision } = schedule;
  const isCron = 'cron' in timing;
  return {
    id,
    state,
    cron: isCron ? timing.cron : null,
    timezone: isCron ? timing.timezone : null,
    everyMs: isCron ? null : timing.everyMs,
    overlap,
    catchUpMs,
    start: startOf(schedule),
    nextAt,
    pauseReason,
    pending: schedule.pending.length,
    lastRun,
    lastFiring,
    lastLostFiring: schedule.lastLostFiring,
    totals,
    setBy,
    createdAt,
    updatedAt,
    revision,
  };
}

/** The input of `start` for each of the schedule's runs. */
export function startOf({ start }: ScheduleRecord): ScheduledStart {
  return JSON.parse(start) as ScheduledStart;
}
