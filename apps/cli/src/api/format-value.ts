import { formatUsd, toUsd } from '@wakeline/domain';
import { sanitizeLine } from '../output.js';

export const EMPTY_CELL = '-';
export const MAX_CELL_CHARS = 80;

type Fields = Record<string, unknown>;

/**
 * Formats any value of an API reply as one line for a table's cell. The field's name decides some formats: for example,
 * a number whose name ends in `Ms` is a duration.
 */
export function formatValue(name: string, value: unknown): string {
  if (value === null || value === undefined) return EMPTY_CELL;
  if (typeof value === 'number' && name.endsWith('Ms')) return formatDuration(value);
  if (typeof value === 'number' && name === 'nanoUsd') return formatUsd(toUsd(value));
  if (typeof value === 'number' && /^usd$|Usd$/.test(name)) return formatUsd(value);
  if (typeof value === 'string') return sanitizeLine(value);
  if (typeof value !== 'object') return sanitizeLine(JSON.stringify(value));
  if (Array.isArray(value)) return formatList(name, value as Fields[]);

  // A run's error is shown with all its fields, such as its phase. Any other error is shown as its message.
  if (name === 'error' && 'message' in value && !('phase' in value)) return formatValue(name, value.message);
  const pairs = Object.entries(value).map(
    ([key, nested]) => `${sanitizeLine(key === 'nanoUsd' ? 'usd' : key)}=${formatValue(key, nested)}`,
  );
  return pairs.join(', ') || EMPTY_CELL;
}

/** A field's name as it is printed. A duration or a cost is printed with its own unit, so its name loses the unit. */
export function labelOf(name: string): string {
  return name.replace(/(Ms|Usd)$/, '');
}

/** Counts code points, so that no surrogate pair is split. */
export function truncateCell(text: string, maxChars = MAX_CELL_CHARS): string {
  // The text may be huge. A code point is at most two UTF-16 units, so this much of it shows whether it is too long.
  const chars = [...text.slice(0, 2 * maxChars + 1)];
  return chars.length > maxChars ? `${chars.slice(0, maxChars - 1).join('')}…` : text;
}

/** A board's notices are shown by their kinds, tools by their names, and an item with a version as `name@version`. */
function formatList(name: string, items: Fields[]): string {
  let shownItems: unknown[];
  if (name === 'notices') shownItems = [...new Set(items.map((notice) => notice.kind))];
  else if (name === 'tools') shownItems = items.map((tool) => tool.name);
  else shownItems = items.map((item) => (item.version ? `${String(item.name)}@${item.version as string}` : item));
  return shownItems.map((item) => formatValue('', item)).join(', ') || EMPTY_CELL;
}

/** Shows the two largest units, as in "3h20m". */
function formatDuration(ms: number): string {
  if (ms === 0) return EMPTY_CELL;
  if (ms < 1000) return `${Math.ceil(ms)}ms`;

  const parts = [
    { count: ms / 86_400_000, unit: 'd' },
    { count: (ms / 3_600_000) % 24, unit: 'h' },
    { count: (ms / 60_000) % 60, unit: 'm' },
    { count: (ms / 1000) % 60, unit: 's' },
  ];
  const largest = parts.findIndex(({ count }) => count >= 1);
  const shownParts = parts.slice(largest, largest + 2);
  return shownParts.map(({ count, unit }) => `${Math.floor(count)}${unit}`).join('');
}
