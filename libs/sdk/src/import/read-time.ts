import { stringifyExact, quote, Time } from '@wakeline/domain';
import { throwInvalid } from './errors.js';

/**
 * An epoch number in this range is taken for seconds, which gives the years 1973 to 5138. As milliseconds, the same
 * range would be only the three years before 1973.
 */
const EPOCH_SECONDS_RANGE = { from: 1e8, to: 1e11 };
const DECIMAL_NUMBER = /^-?\d+(\.\d+)?$/;
/** A lenient ISO 8601. Its groups are the date, `hh:mm`, `:ss.fff`, and the zone's hours and minutes. */
const ISO_TIME = /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d)(:\d\d(?:[.,]\d+)?)? ?(?:Z|UTC|([+-]\d\d)(?::?(\d\d))?)?)?$/i;

/**
 * Reads a time of an imported file, which may be epoch seconds, epoch milliseconds or ISO 8601 text. Returns it in ISO
 * 8601 and UTC. A time with no zone is taken for UTC, so that a file means the same on every machine.
 */
export function readTime(fieldName: string, value: unknown): string | undefined {
  if (value === undefined || value === null || value === '') return undefined;

  const text = typeof value === 'string' ? value.trim() : stringifyExact(value);
  const epochMs = DECIMAL_NUMBER.test(text) ? toEpochMs(Number(text)) : parseIsoTime(text);
  const time = Time.safeParse(new Date(epochMs).toJSON());
  if (!time.success) {
    throwInvalid(`${fieldName} is ${quote(text)}, and must be epoch seconds, epoch milliseconds or ISO 8601 text`);
  }
  return time.data;
}

export function toEpochMs(secondsOrMs: number): number {
  const isSeconds = secondsOrMs >= EPOCH_SECONDS_RANGE.from && secondsOrMs < EPOCH_SECONDS_RANGE.to;
  return Math.round(isSeconds ? secondsOrMs * 1000 : secondsOrMs);
}

/** Returns epoch milliseconds, or NaN if the text is no valid time. */
function parseIsoTime(text: string): number {
  const [, date = '', hoursAndMinutes = '00:00', seconds = ':00', zoneHours = '+00', zoneMinutes = '00'] =
    ISO_TIME.exec(text) ?? [];

  // `Date` would take 30 February for a day in March.
  const isRealDate = new Date(date).toJSON()?.slice(0, 'yyyy-mm-dd'.length) === date;
  if (!isRealDate) return NaN;

  return Date.parse(`${date}T${hoursAndMinutes}${seconds.replace(',', '.')}${zoneHours}:${zoneMinutes}`);
}
