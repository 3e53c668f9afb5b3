// Turns times, numbers and lists into text for people, in the browser's locale.

const SECOND_MS = 1000;
const JUST_NOW_MS = 1500;
const SHORT_COMMIT_CHARS = 7;
const LONG_COMMIT_CHARS = 12;

const DURATION_UNITS = [
  { unit: 'd', unitMs: 86_400_000 },
  { unit: 'h', unitMs: 3_600_000 },
  { unit: 'min', unitMs: 60_000 },
  { unit: 's', unitMs: SECOND_MS },
];

const TIME_FORMAT = new Intl.DateTimeFormat(undefined, { timeStyle: 'medium' });
const DATE_FORMAT = new Intl.DateTimeFormat(undefined, { dateStyle: 'medium' });
const NUMBER_FORMAT = new Intl.NumberFormat();

/** A duration in the largest unit that fits, such as "3 min". Only a duration of under ten seconds has a decimal. */
export function formatDuration(ms: number): string {
  const { unit, unitMs } = DURATION_UNITS.find(({ unitMs }) => ms >= unitMs) ?? { unit: 'ms', unitMs: 1 };
  const amount = Math.max(0, ms) / unitMs;
  const hasDecimal = unit === 's' && amount < 10;
  const rounded = hasDecimal ? Math.round(amount * 10) / 10 : Math.round(amount);
  return `${rounded} ${unit}`;
}

/** Like `formatDuration`, but with no fraction of a second, for a duration that grows as the page's clock ticks. */
export function formatElapsed(ms: number): string {
  return formatDuration(Math.round(ms / SECOND_MS) * SECOND_MS);
}

export function formatAgo(time: string, nowMs: number): string {
  const elapsedMs = nowMs - Date.parse(time);
  return elapsedMs < JUST_NOW_MS ? 'just now' : `${formatElapsed(elapsedMs)} ago`;
}

/** The time of day, with the date unless that is today. */
export function formatTime(time: string | number): string {
  const date = new Date(time);
  const isToday = date.toDateString() === new Date().toDateString();
  return isToday ? TIME_FORMAT.format(date) : `${DATE_FORMAT.format(date)}, ${TIME_FORMAT.format(date)}`;
}

/** The weekday, date and time that a clock shows in a time zone, or else in the browser's time zone. */
export function formatTimeInZone(time: string, timeZone: string | undefined): string {
  const date = new Date(time);
  const weekday = date.toLocaleDateString(undefined, { weekday: 'short', timeZone });
  return `${weekday}, ${date.toLocaleString(undefined, { dateStyle: 'medium', timeStyle: 'medium', timeZone })}`;
}

export function formatNumber(value: number): string {
  return NUMBER_FORMAT.format(value);
}

/** A number with its noun, such as "1 agent" or "3 agents". */
export function formatCount(count: number, noun: string): string {
  return `${formatNumber(count)} ${noun}${count === 1 ? '' : 's'}`;
}

/** The first few names, and how many more there are. */
export function formatNames(names: string[], maxNames: number): string {
  const listed = names.slice(0, maxNames).join(', ');
  const omittedCount = names.length - maxNames;
  return omittedCount > 0 ? `${listed}, and ${formatNumber(omittedCount)} more` : listed;
}

/** The start of a git commit's hash. The long form is for a hash that a person may copy into a git command. */
export function formatCommit(hash: string, form: 'short' | 'long'): string {
  return hash.slice(0, form === 'short' ? SHORT_COMMIT_CHARS : LONG_COMMIT_CHARS);
}

export function capitalize(text: string): string {
  return text.charAt(0).toUpperCase() + text.slice(1);
}
