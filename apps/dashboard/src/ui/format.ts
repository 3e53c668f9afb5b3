const UNITS = [
  ['d', 86_400_000],
  ['h', 3_600_000],
  ['min', 60_000],
  ['s', 1000],
] as const;

export function duration(ms: number): string {
  const [unit, size] = UNITS.find(([, size]) => ms >= size) ?? ['ms', 1];
  const amount = Math.max(0, ms) / size;
  return `${amount < 10 && unit === 's' ? Math.round(amount * 10) / 10 : Math.round(amount)} ${unit}`;
}

export function ago(time: string, nowMs: number): string {
  const ms = nowMs - Date.parse(time);
  return ms < 1500 ? 'just now' : `${duration(Math.round(ms / 1000) * 1000)} ago`;
}

const TIME = new Intl.DateTimeFormat(undefined, { timeStyle: 'medium' });
const DAY = new Intl.DateTimeFormat(undefined, { dateStyle: 'medium' });
const NUMBER = new Intl.NumberFormat();

/** With the day, unless that is today. */
export function clock(time: string | number): string {
  const date = new Date(time);
  return `${date.toDateString() === new Date().toDateString() ? '' : `${DAY.format(date)}, `}${TIME.format(date)}`;
}

export function number(value: number): string {
  return NUMBER.format(value);
}

export function counted(count: number, noun: string): string {
  return `${number(count)} ${noun}${count === 1 ? '' : 's'}`;
}

/** The first few names, and how many more there are. */
export function someOf(names: string[], most: number): string {
  const rest = names.length - most;
  return names.slice(0, most).join(', ') + (rest > 0 ? `, and ${number(rest)} more` : '');
}

export function capital(text: string): string {
  return text.charAt(0).toUpperCase() + text.slice(1);
}

/** An id that is made from a name, and is unlikely to be taken. */
export function newId(name: string): string {
  const stem = name
    .toLowerCase()
    .replace(/[^a-z0-9]+/g, '-')
    .slice(0, 40)
    .replace(/^-|-$/g, '');
  const [random = 0] = crypto.getRandomValues(new Uint32Array(1));
  return [stem, random.toString(36)].filter(Boolean).join('-');
}
