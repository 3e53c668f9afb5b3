// The input schemas of a schedule's commands and queries. The descriptions are shown in the CLI's help and in OpenAPI.
import { z } from 'zod';
import { boundedText, durationBetween, EntityQueryInput, Id, intBetween, LIMITS } from '../../core/index.js';
import { PageInput, Text, ZonedTime } from '../../core/index.js';
import { checkStartFields, StartRunFields } from '../run/inputs.js';
import { OverlapPolicy } from './events.js';
import { cronProblemOf, isTimezone } from './timing.js';

const CronExpression = boundedText(LIMITS.nameChars).superRefine((cron, context) => {
  const problem = cronProblemOf(cron);
  if (problem) context.addIssue(problem);
});

const Timezone = boundedText(LIMITS.nameChars).refine(isTimezone, 'must be a time zone such as Europe/Berlin or UTC');

/** The input of a run's `start`, without the fields that repeat an earlier run. */
export const ScheduledStart = StartRunFields.omit({ from: true, step: true }).superRefine(checkStartFields);
export type ScheduledStart = z.output<typeof ScheduledStart>;

export const SetScheduleInput = z
  .strictObject({
    cron: CronExpression.optional().describe('When to fire, as a cron expression such as "0 2 * * *"'),
    timezone: Timezone.optional().describe('The time zone of cron, such as Europe/Berlin; UTC unless given'),
    every: durationBetween('1s', '366d').optional().describe('How often to fire, such as 90s or 1h, in place of cron'),
    overlap: OverlapPolicy.default('skip').describe("What a firing does if the schedule's last run has not ended"),
    catchUp: durationBetween('0s', '366d')
      .default('1h')
      .describe('How late a firing may still happen, as after an outage'),
    start: ScheduledStart.describe("The input of each run's start, such as its blueprint or its workflow"),
    ifRevision: z
      .int()
      .min(0)
      .optional()
      .describe('Refuse if the schedule was set after this revision. With 0, it must be new'),
  })
  .refine(({ cron, every }) => cron !== undefined || every !== undefined, {
    path: ['cron'],
    message: 'or every is required',
  })
  .refine(({ cron, every }) => cron === undefined || every === undefined, {
    path: ['every'],
    message: "can't be given together with cron",
  })
  .refine(({ timezone, every }) => timezone === undefined || every === undefined, {
    path: ['timezone'],
    message: 'is only for cron',
  });
export type SetScheduleInput = z.output<typeof SetScheduleInput>;

export const PauseScheduleInput = z.strictObject({
  reason: Text.optional().describe('Your reason, which is shown while the schedule is paused'),
});

export const ScheduleFilter = PageInput.omit({ at: true }).extend({
  state: z.enum(['active', 'paused']).optional().describe('Only schedules in this state'),
  blueprint: Id.optional().describe('Only schedules of this blueprint'),
});

export const ScheduleTimesInput = EntityQueryInput.extend({
  from: ZonedTime.optional().describe('Give the times after this time; by default after now'),
  limit: intBetween(1, LIMITS.pageItems).default(10).describe('How many times to give'),
});
