import { z } from 'zod';
import { Time } from '../../core/index.js';
import { BOARD_LIMITS } from './state.js';

export const FailedAttempt = z.object({
  agent: z.string().nullable(),
  time: Time,
  reason: z.string(),
});
export type FailedAttempt = z.infer<typeof FailedAttempt>;

/** The latest failed attempts that fit in a reply and in a prompt, oldest first. The log has the older ones. */
export function latestFailures(failures: readonly FailedAttempt[]): FailedAttempt[] {
  const encoder = new TextEncoder();
  let bytes = 0;
  const lastLeftOut = failures.findLastIndex((failure) => {
    bytes += encoder.encode(`${JSON.stringify(failure)},`).length;
    return bytes > BOARD_LIMITS.failuresBytes;
  });
  return failures.slice(lastLeftOut + 1);
}
