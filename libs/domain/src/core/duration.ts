import ms, { type StringValue } from 'ms';
import { z } from 'zod';

const DURATION_TEXT = /^\d{1,12}(\.\d{1,3})? ?(ms|s|m|h|d|w)$/;
const FORM_MESSAGE = 'must be milliseconds, or a length of time such as 90s, 10m, 12h or 1d';

/** A length of time in an input: a number of milliseconds, or a text such as `90s`. */
export type Duration = number | string;

export function durationMsOf(duration: Duration): number {
  return typeof duration === 'number' ? duration : Math.round(ms(duration as StringValue));
}

export function durationBetween(min: Duration, max: Duration): z.ZodType<Duration, Duration> {
  const text = z.string().regex(DURATION_TEXT, { error: FORM_MESSAGE, abort: true });
  return z
    .union([z.int(), text], FORM_MESSAGE)
    .refine((duration) => durationMsOf(duration) >= durationMsOf(min), `must be at least ${min}`)
    .refine((duration) => durationMsOf(duration) <= durationMsOf(max), `must be at most ${max}`);
}

/** Writes a length of time exactly, in the largest unit that divides it, such as `90s`. */
export function durationTextOf(durationMs: number): string {
  const unit = ['d', 'h', 'm', 's'].find((unit) => durationMs % durationMsOf(`1${unit}`) === 0) ?? 'ms';
  return `${durationMs / durationMsOf(`1${unit}`)}${unit}`;
}
