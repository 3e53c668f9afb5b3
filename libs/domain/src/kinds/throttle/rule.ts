import { z } from 'zod';
import { durationBetween, Id, intBetween, fieldReporterOf } from '../../core/index.js';

/** @limit runs A throttle's `concurrency` or `rate`. */
export const MAX_THROTTLE_RUNS = 1000;

/** The limits under which a run may be claimed. They count all runs that have the same key. */
export const ThrottleRule = z
  .strictObject({
    key: Id.describe('What is limited, such as a customer or a service'),
    concurrency: intBetween(1, MAX_THROTTLE_RUNS).optional().describe('How many of the runs may have a worker at once'),
    rate: intBetween(1, MAX_THROTTLE_RUNS).optional().describe('How many of the runs may begin or resume in each per'),
    per: durationBetween('1s', '366d').optional().describe('The length of time that rate is for, such as 1m'),
  })
  .superRefine(({ concurrency, rate, per }, context) => {
    const report = fieldReporterOf(context);

    if (concurrency === undefined && rate === undefined) report('concurrency', 'or rate is required');
    if (rate !== undefined && per === undefined) report('per', 'is required with rate');
    if (rate === undefined && per !== undefined) report('per', 'is only for rate');
  });
export type ThrottleRule = z.infer<typeof ThrottleRule>;
