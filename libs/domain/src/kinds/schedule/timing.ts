// Works out the times at which a schedule is due, from a cron expression or from an interval.
import { Cron, type CronOptions } from 'croner';
import { z } from 'zod';
import { durationTextOf, Time } from '../../core/index.js';

export const Timing = z.union([
  z.object({ cron: z.string(), timezone: z.string() }),
  /** The intervals are counted from `since`, so a late firing doesn't shift the later ones. */
  z.object({ everyMs: z.int().min(1), since: Time }),
]);
export type Timing = z.infer<typeof Timing>;

const CRON_OPTIONS: CronOptions = {
  // A field for the year would let a schedule run out of times.
  mode: '5-or-6-parts',
  // A list of hours, such as `30 2,14 * * *`, must also fire once on the days when the clocks change.
  fixedTimeRule: 'no-wildcard',
};

/** A stored time has a year of four digits. */
const LAST_TIME_MS = Date.parse('9999-12-31T23:59:59.999Z');

/** The times after a given time, in order. */
export function* timesAfter(timing: Timing, afterMs: number): Generator<string> {
  const nextAfter = stepOf(timing);
  for (let timeMs = nextAfter(afterMs); timeMs <= LAST_TIME_MS; timeMs = nextAfter(timeMs)) {
    yield new Date(timeMs).toISOString();
  }
}

export function firstTimeAfter(timing: Timing, afterMs: number): string {
  const [time] = timesAfter(timing, afterMs);
  if (time === undefined) throw new Error(`A schedule that fires ${describeTiming(timing)} has no more times`);
  return time;
}

/** Returns the function that gives the first time after another. That function gives Infinity if there is none. */
function stepOf(timing: Timing): (afterMs: number) => number {
  if ('cron' in timing) {
    const cron = new Cron(timing.cron, { ...CRON_OPTIONS, timezone: timing.timezone });
    return (afterMs) => cron.nextRun(new Date(afterMs))?.getTime() ?? Infinity;
  }

  const sinceMs = Date.parse(timing.since);
  return (afterMs) => {
    const pastIntervals = Math.max(0, Math.floor((afterMs - sinceMs) / timing.everyMs));
    return sinceMs + (pastIntervals + 1) * timing.everyMs;
  };
}

/** What is wrong with a cron expression, as the rest of a sentence that begins with the field's name. */
export function cronProblemOf(cron: string): string | undefined {
  const fieldCount = cron.trim().split(/\s+/).length;
  const hasRightForm = cron.trim().startsWith('@') || fieldCount === 5 || fieldCount === 6;
  // Croner would take a text with a colon for one date and time.
  if (!hasRightForm || cron.includes(':')) {
    return 'must have the five fields minute, hour, day, month and weekday, such as "0 2 * * *"';
  }

  const result = Cron.validate(cron, CRON_OPTIONS);
  if (!result.valid) return `is not valid: ${result.message.replace('CronPattern: ', '')}`;

  const [anyTime] = timesAfter({ cron, timezone: 'UTC' }, 0);
  return anyTime === undefined ? 'names a day that never comes' : undefined;
}

export function isTimezone(timezone: string): boolean {
  return timezone !== '' && Cron.validate('@daily', { timezone }).valid;
}

/** Describes a timing as the rest of a sentence that begins with "It fires". */
export function describeTiming(timing: Timing): string {
  return 'cron' in timing ? `at "${timing.cron}" in ${timing.timezone}` : `every ${durationTextOf(timing.everyMs)}`;
}
