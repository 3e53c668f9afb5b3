import type { HistoryItem } from '@wakeline/domain';
import Table from 'cli-table3';
import { printable, printableLines } from '../output.js';

export type Row = Record<string, unknown>;

export const EVENT_COLUMNS = ['position', 'time', 'entity', 'event', 'by', 'detail'];
const CELL_CHARS = 80;

// prettier-ignore
const NO_BORDERS = {
  top: '', 'top-mid': '', 'top-left': '', 'top-right': '', bottom: '', 'bottom-mid': '', 'bottom-left': '',
  'bottom-right': '', left: '', 'left-mid': '', mid: '', 'mid-mid': '', right: '', 'right-mid': '', middle: '  ',
};

/** The library's layout is quadratic in rows, so a long table is laid out in parts of the same widths. */
const ROWS_AT_ONCE = 50;

function print(rows: string[][]): void {
  const style = { head: [], border: [], 'padding-left': 0, 'padding-right': 0 };
  const widest = (rows[0] ?? []).map((_, column) =>
    rows.reduce((most, row) => Math.max(most, row[column]?.length ?? 0), 0),
  );
  for (let first = 0; first < rows.length; first += ROWS_AT_ONCE) {
    const table = new Table({ chars: NO_BORDERS, style });
    table.push(
      widest.map((width) => ' '.repeat(width)),
      ...rows.slice(first, first + ROWS_AT_ONCE),
    );
    console.log(table.toString().replace(/ +$/gm, '').slice(1));
  }
}

export function printTable(columns: readonly string[], rows: string[][]): void {
  print([columns.map((name) => name.replace(/Ms$/, '').replace(/[A-Z]/g, ' $&').toUpperCase()), ...rows]);
}

/** A table whose last column is text to be read: it is whole, and its lines stay under one another. */
export function printTexts(columns: readonly string[], records: Row[]): void {
  const leading = columns.slice(0, -1);
  const rows = [
    columns.map((name) => name.toUpperCase()),
    ...records.map((record) => [...rowOf(leading, record), printableLines(String(record[columns.at(-1) ?? '']))]),
  ];
  const widths = leading.map((_, column) => rows.reduce((most, row) => Math.max(most, row[column]?.length ?? 0), 0));
  for (const row of rows) {
    const lead = widths.map((width, column) => row[column]?.padEnd(width + 2)).join('');
    console.log((lead + row.at(-1)?.replace(/\n(?!\n)/g, `\n${' '.repeat(lead.length)}`)).trimEnd());
  }
}

export function printRecord(record: Row): void {
  print(Object.entries(record).map(([name, value]) => [name.replace(/Ms$/, ''), show(name, value)]));
}

/** The parts of an entity that are too much for one line get a table of their own. */
export function printEntity(entity: Row): void {
  const { opinions, stages, calls, notices } = entity as Record<string, Row[] | undefined>;
  const apart = ([name, value]: [string, unknown]): boolean =>
    ['opinions', 'stages', 'calls', 'notices'].includes(name) && Array.isArray(value);
  printRecord(Object.fromEntries(Object.entries(entity).filter((field) => !apart(field))));
  const parts = [
    [['persona', 'rating', 'comment'], opinions?.map((one) => ({ ...one, comment: one.comment ?? one.error }))],
    [['stage', 'state', 'chars', 'error'], stages],
    [
      ['call', 'tool', 'state', 'input'],
      Array.isArray(calls) ? calls.map((one) => ({ ...one, input: one.preview })) : [],
    ],
    [['key', 'message'], notices],
  ] as const;
  for (const [columns, rows = []] of parts) {
    if (rows.length > 0) console.log();
    if (rows.length > 0) printTexts(columns, rows);
  }
}

export function rowOf(columns: readonly string[], record: Row): string[] {
  return columns.map((name) => (name === 'id' ? show(name, record[name]) : shorten(show(name, record[name]))));
}

export function eventCells({ position, event }: HistoryItem): string[] {
  const { from, to, reason, deadline: _, endsLease: __, ...rest } = event.data;
  // Their texts can be megabytes long, and each has a verb that shows them.
  const fit = /^\/(conversations|personas|feedback|projects|runs|blueprints|memories|boards)\//.test(event.source)
    ? shorten
    : (text: string): string => text;
  const parts = [
    to !== undefined && `${show('from', from)} → ${show('to', to)}`,
    ...Object.entries(rest)
      .filter(
        ([name, value]) =>
          value !== false &&
          show(name, value) !== '-' &&
          !(name === 'trigger' && (value === 'report' || value === 'order')),
      )
      .map(([name, value]) => `${name.replace(/Ms$/, '')}=${fit(show(name, value))}`),
    reason !== undefined && `(${shorten(show('reason', reason), 2 * CELL_CHARS)})`,
  ];
  const name = event.type.split('.').slice(2, -1).join('.');
  const cells = [String(position), event.time, event.source.slice(1), name, event.authid ?? '-'];
  return [...cells.map(printable), parts.filter(Boolean).join(' ')];
}

function show(name: string, value: unknown): string {
  if (value === null || value === undefined) return '-';
  if (typeof value === 'number' && name.endsWith('Ms')) return duration(value);
  if (typeof value !== 'object') return printable(typeof value === 'string' ? value : JSON.stringify(value));
  if (name === 'error' && 'message' in value && !('phase' in value)) return show(name, value.message);
  if (name === 'notices' && Array.isArray(value))
    return show('', [...new Set(value.map((notice: Row) => notice.kind))]);
  if (name === 'tools' && Array.isArray(value))
    return show(
      '',
      value.map((tool: Row) => tool.name),
    );
  if (Array.isArray(value))
    return (
      value
        .map((item: Row) => show('', item.version ? `${String(item.name)}@${item.version as string}` : item))
        .join(', ') || '-'
    );
  return (
    Object.entries(value)
      .map(([key, part]) => `${printable(key)}=${show(key, part)}`)
      .join(', ') || '-'
  );
}

function duration(ms: number): string {
  if (ms === 0) return '-';
  if (ms < 1000) return `${Math.ceil(ms)}ms`;
  const parts = [
    [ms / 86_400_000, 'd'],
    [(ms / 3_600_000) % 24, 'h'],
    [(ms / 60_000) % 60, 'm'],
    [(ms / 1000) % 60, 's'],
  ] as const;
  const shown = parts.slice(parts.findIndex(([count]) => count >= 1)).slice(0, 2);
  return shown.map(([count, unit]) => `${Math.floor(count)}${unit}`).join('');
}

function shorten(text: string, max = CELL_CHARS): string {
  const chars = [...text.slice(0, 2 * max + 1)];
  return chars.length > max ? `${chars.slice(0, max - 1).join('')}…` : text;
}
