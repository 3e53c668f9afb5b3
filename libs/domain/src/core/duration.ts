import ms, { type StringValue } from 'ms';
import { z } from 'zod';

const DURATION_TEXT = /^\d{1,12}(\.\d{1,3})? ?(ms|s|m|h|d|w)$/;
const TEXT_FORM = 'a length of time such as 90s, 10m, 12h or 1d';
const FORM_MESSAGE = `must be milliseconds, or ${TEXT_FORM}`;

/** A length of time in an input: a number of milliseconds, or a text such as `90s`. */
export type Duration = number | string;

export function durationMsOf(duration: Duration): number {
  return typeof duration === 'number' ? duration : Math.round(ms(duration as StringValue));
}

export function durationBetween(min: Duration, max: Duration): z.ZodType<Duration, Duration> {
  const text = z.string().regex(DURATION_TEXT, { error: FORM_MESSAGE, abort: true });
  return limitTo(z.union([z.int(), text], FORM_MESSAGE), min, max);
}

/** Takes no bare number. Use it where seconds that are read as milliseconds would do harm. */
export function durationWithUnitBetween(min: Duration, max: Duration): z.ZodType<string, string> {
  const error = `must be ${TEXT_FORM}, with its unit`;
  return limitTo(z.string(error).regex(DURATION_TEXT, { error, abort: true }), min, max);
}

function limitTo<Form extends Duration>(
  schema: z.ZodType<Form, Form>,
  min: Duration,
  max: Duration,
): z.ZodType<Form, Form> {
  return schema
    .refine((duration) => durationMsOf(duration) >= durationMsOf(min), `must be at least ${min}`)
    .refine((duration) => durationMsOf(duration) <= durationMsOf(max), `must be at most ${max}`);
}

/** Writes a length of time exactly, in the largest unit that divides it, such as `90s`. */
export function durationTextOf(durationMs: number): string {
  const unit = ['d', 'h', 'm', 's'].find((unit) => durationMs % durationMsOf(`1${unit}`) === 0) ?? 'ms';
  return `${durationMs / durationMsOf(`1${unit}`)}${unit}`;
}
