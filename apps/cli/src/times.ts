// Parses the times that users give to flags such as `--at`, `--since` and `--until`.
import { InvalidArgumentError, type Command } from 'commander';
import { formatISO } from 'date-fns/formatISO';
import { parseISO } from 'date-fns/parseISO';
import { subDays } from 'date-fns/subDays';
import ms, { type StringValue } from 'ms';
import { printNote } from './output.js';

/** Matches "90s ago" and "an hour ago". It captures the count and the unit. */
const RELATIVE_TIME = /^(\d+(?:\.\d+)?|an?) ?(s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?|d|days?|w|weeks?) ago$/;

const DAY = /(\d{4}-\d\d-\d\d|today|yesterday)/.source;
const CLOCK = /(\d\d?):(\d\d)(:\d\d(?:\.\d+)?)?/.source;
const ZONE = /(z|utc|[+-](?:[01]\d|2[0-3]):?\d\d)/.source;
/** Matches a day, a time of day, or both. It captures the day, the hours, the minutes, the seconds and the zone. */
const ABSOLUTE_TIME = new RegExp(`^${DAY}?(?:(?:^|t| )${CLOCK} ?${ZONE}?)?$`);

/**
 * Turns a time as people type it into the ISO 8601 form that the API takes. A time with no zone is local.
 * Ambiguous forms, such as 01/02/2026, are refused.
 */
export function parseTime(typed: string, now = new Date()): string {
  const text = typed.trim().toLowerCase().replace(/\s+/g, ' ');
  const time = text === 'now' ? now : (parseRelativeTime(text, now) ?? parseAbsoluteTime(text, now));
  if (time && time.getFullYear() >= 1 && time.getFullYear() <= 9999) return time.toISOString();
  throw new InvalidArgumentError(
    'A time looks like "10 minutes ago", "14:30", "yesterday 9:00" or "2026-01-31 09:30", with or without a zone.',
  );
}

/** A bare number is a position in the log. Anything else is a time. */
export function parsePositionOrTime(typed: string): number | string {
  return /^\s*\d+\s*$/.test(typed) ? Number(typed) : parseTime(typed);
}

/**
 * Warns of each `<position|time>` flag whose time is in the future. A user who types 23:59 in the morning means last
 * night, and would mistake the present state for the state at that time.
 */
export function warnOfFutureTimes(command: Command): void {
  const timeOptions = command.options.filter(({ flags }) => flags.endsWith('<position|time>'));
  for (const option of timeOptions) {
    const value: unknown = command.getOptionValue(option.attributeName());
    if (typeof value === 'string' && Date.parse(value) > Date.now()) {
      printNote(`${option.long} ${value} is still to come, so it counts as now`);
    }
  }
}

function parseRelativeTime(text: string, now: Date): Date | undefined {
  const [, count, unit] = RELATIVE_TIME.exec(text) ?? [];
  if (!count) return undefined;

  const isArticle = count === 'a' || count === 'an';
  const duration = `${isArticle ? 1 : count} ${unit}` as StringValue;
  return new Date(now.getTime() - ms(duration));
}

function parseAbsoluteTime(text: string, now: Date): Date | undefined {
  const match = text ? ABSOLUTE_TIME.exec(text) : null;
  if (!match) return undefined;

  const [, day = 'today', hours = '0', minutes = '00', seconds = '', zone = ''] = match;
  const clock = `${hours.padStart(2, '0')}:${minutes}${seconds}`;
  return parseISO(`${isoDateOf(day, now)}T${clock}${zone.replace(/z|utc/, 'Z')}`);
}

function isoDateOf(day: string, now: Date): string {
  if (day === 'today') return formatISO(now, { representation: 'date' });
  if (day === 'yesterday') return formatISO(subDays(now, 1), { representation: 'date' });
  return day;
}
