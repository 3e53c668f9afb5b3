// A throttle's one event, its state, and its fold.
import { z } from 'zod';
import { entityIdOf, Id, Time, type ChangeOf, type CloudEvent, type KindRef } from '../../core/index.js';
import { MAX_THROTTLE_RUNS, ThrottleRule } from './rule.js';

export const events = {
  /** A run may work under this lease. `endedLeases` are earlier leases whose places were found to be free. */
  admitted: z.object({ run: z.string(), lease: z.string(), rule: ThrottleRule, endedLeases: z.array(z.string()) }),
};
export type ThrottleChange = ChangeOf<typeof events>;

export const ThrottleSummary = z.object({
  id: Id,
  rule: ThrottleRule.describe('The limits of the run that was admitted last'),
  admitted: z.int().describe('How many claims the throttle has admitted'),
  lastRun: z.string(),
  lastAt: Time,
  revision: z.int(),
});
export type ThrottleSummary = z.infer<typeof ThrottleSummary>;

export interface ThrottleRecord extends ThrottleSummary {
  /** The leases that were admitted, and that have not been found to be over. */
  holders: { run: string; lease: string }[];
  /** The times of the latest admissions, oldest first. */
  admittedAtMs: number[];
}

export const THROTTLE: KindRef<ThrottleRecord, ThrottleChange> = { name: 'throttle' };

export function fold(before: ThrottleRecord | undefined, { data }: ThrottleChange, event: CloudEvent): ThrottleRecord {
  const { run, lease, rule } = data;
  const endedLeases = new Set(data.endedLeases);
  const holders = before?.holders.filter((holder) => !endedLeases.has(holder.lease)) ?? [];
  return {
    id: entityIdOf(event),
    rule,
    admitted: event.revision,
    lastRun: run,
    lastAt: event.time,
    revision: event.revision,
    // No rule looks further back than this many admissions.
    holders: [...holders, { run, lease }].slice(-MAX_THROTTLE_RUNS),
    admittedAtMs: [...(before?.admittedAtMs ?? []), Date.parse(event.time)].slice(-MAX_THROTTLE_RUNS),
  };
}

export function summarize({ holders: _, admittedAtMs: __, ...summary }: ThrottleRecord): ThrottleSummary {
  return summary;
}
