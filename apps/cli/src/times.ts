import { InvalidArgumentError, type Command } from 'commander';
import { formatISO } from 'date-fns/formatISO';
import { parseISO } from 'date-fns/parseISO';
import { subDays } from 'date-fns/subDays';
import ms, { type StringValue } from 'ms';
import { note } from './output.js';

const AGO = /^(\d+(?:\.\d+)?|an?) ?(s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?|d|days?|w|weeks?) ago$/;
const STAMP =
  /^(\d{4}-\d\d-\d\d|today|yesterday)?(?:(?:^|t| )(\d\d?):(\d\d)(:\d\d(?:\.\d+)?)? ?(z|utc|[+-](?:[01]\d|2[0-3]):?\d\d)?)?$/;

/** A time as people type it, as the API takes it. One with no zone is local. Forms that can be read two ways are refused. */
export function parseTime(typed: string, now = new Date()): string {
  const text = typed.trim().toLowerCase().replace(/\s+/g, ' ');
  const time = text === 'now' ? now : (ago(text, now) ?? stamp(text, now));
  if (time && time.getFullYear() >= 1 && time.getFullYear() <= 9999) return time.toISOString();
  throw new InvalidArgumentError(
    'A time looks like "10 minutes ago", "14:30", "yesterday 9:00" or "2026-01-31 09:30", with or without a zone.',
  );
}

/** A bare number is a position. */
export function parsePoint(typed: string): number | string {
  return /^\s*\d+\s*$/.test(typed) ? Number(typed) : parseTime(typed);
}

/** Who types 23:59 in the morning means last night, and would take the present for it. */
export function noteFuturePoints(command: Command): void {
  for (const option of command.options.filter(({ flags }) => flags.endsWith('<position|time>'))) {
    const point: unknown = command.getOptionValue(option.attributeName());
    if (typeof point === 'string' && Date.parse(point) > Date.now())
      note(`${option.long} ${point} is still to come, so it counts as now`);
  }
}

function ago(text: string, now: Date): Date | undefined {
  const [, count, unit] = AGO.exec(text) ?? [];
  if (!count) return undefined;
  const duration = `${count.startsWith('a') ? 1 : count} ${unit}` as StringValue;
  return new Date(now.getTime() - ms(duration));
}

function stamp(text: string, now: Date): Date | undefined {
  const match = text ? STAMP.exec(text) : null;
  if (!match) return undefined;
  const [, day = 'today', hours = '0', minutes = '00', seconds = '', zone = ''] = match;
  const namedDay = day === 'yesterday' ? subDays(now, 1) : now;
  const date = /\d/.test(day) ? day : formatISO(namedDay, { representation: 'date' });
  return parseISO(`${date}T${hours.padStart(2, '0')}:${minutes}${seconds}${zone.replace(/z|utc/, 'Z')}`);
}
