import { z } from 'zod';
import { Time } from '../../core/index.js';
import { BOARD_LIMITS } from './state.js';

/** One failed attempt at a board's item. The item's next agent is told why each earlier attempt failed. */
export const FailedAttempt = z.object({
  agent: z.string().nullable(),
  time: Time,
  reason: z.string(),
});
export type FailedAttempt = z.infer<typeof FailedAttempt>;

/** The latest failed attempts that fit in a reply and in a prompt, oldest first. Older attempts stay in the log. */
export function latestFailures(failures: readonly FailedAttempt[]): FailedAttempt[] {
  const encoder = new TextEncoder();
  const latest: FailedAttempt[] = [];
  let totalBytes = 0;
  for (const failure of failures.toReversed()) {
    // The comma stands for the separator between the items of a JSON list.
    totalBytes += encoder.encode(`${JSON.stringify(failure)},`).length;
    if (totalBytes > BOARD_LIMITS.failuresBytes) break;
    latest.push(failure);
  }
  return latest.reverse();
}
