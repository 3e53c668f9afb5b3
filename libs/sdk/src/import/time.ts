import { stringifyExact, quote, Time } from '@wakeline/domain';
import { invalid } from './fields.js';

/** As seconds these are the years 1973 to 5138, and as milliseconds the three years before. */
const SECONDS = { from: 1e8, to: 1e11 };
const ISO = /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d)(:\d\d(?:[.,]\d+)?)? ?(?:Z|UTC|([+-]\d\d)(?::?(\d\d))?)?)?$/i;

/** A time with no zone is UTC, so that a file means the same on every machine. */
export function readTime(field: string, given: unknown): string | undefined {
  if (given === undefined || given === null || given === '') return undefined;
  const text = typeof given === 'string' ? given.trim() : stringifyExact(given);
  const time = new Date(/^-?\d+(\.\d+)?$/.test(text) ? epochMs(Number(text)) : isoMs(text)).toJSON();
  return (
    Time.safeParse(time).data ??
    invalid(`${field} is ${quote(text)}, and must be epoch seconds, epoch milliseconds or ISO 8601 text`)
  );
}

export function epochMs(count: number): number {
  return Math.round(count >= SECONDS.from && count < SECONDS.to ? count * 1000 : count);
}

function isoMs(text: string): number {
  const [, day = '', minute = '00:00', second = ':00', hours = '+00', minutes = '00'] = ISO.exec(text) ?? [];
  // Date would take 30 February for a day in March.
  if (new Date(day).toJSON()?.slice(0, 10) !== day) return NaN;
  return Date.parse(`${day}T${minute}${second.replace(',', '.')}${hours}:${minutes}`);
}
