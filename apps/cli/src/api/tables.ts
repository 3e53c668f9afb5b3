// Prints entities and lists on stdout, as tables without borders.
import Table from 'cli-table3';
import { sanitizeText } from '../output.js';
import { formatValue, labelOf, truncateCell } from './format-value.js';

export type Row = Record<string, unknown>;

const COLUMN_GAP = '  ';

// prettier-ignore
const NO_BORDERS = {
  top: '', 'top-mid': '', 'top-left': '', 'top-right': '', bottom: '', 'bottom-mid': '', 'bottom-left': '',
  'bottom-right': '', left: '', 'left-mid': '', mid: '', 'mid-mid': '', right: '', 'right-mid': '', middle: COLUMN_GAP,
};

/** The library's layout takes time that is quadratic in rows, so a long table is laid out in chunks. */
const ROWS_PER_CHUNK = 50;

/** An entity's lists that are too long for one line. Each is printed as a table of its own. */
const NESTED_LISTS = ['opinions', 'stages', 'calls', 'notices'];

/** Prints rows of cells that are already formatted and sanitized, under headings such as STARTED AT for `startedAt`. */
export function printTable(columns: readonly string[], rows: string[][]): void {
  const headings = columns.map((name) => labelOf(name).replace(/[A-Z]/g, ' $&').toUpperCase());
  printAligned([headings, ...rows]);
}

/** Prints one line for each record, with the fields that `columns` names. Long values are truncated. */
export function printRecords(columns: readonly string[], records: Row[]): void {
  const rows = records.map((record) => cellsOf(columns, record));
  printTable(columns, rows);
}

/** Like `printRecords`, but the last column is text to be read. It is printed in full, with its lines aligned. */
export function printRecordsWithText(columns: readonly string[], records: Row[]): void {
  const leadingColumns = columns.slice(0, -1);
  const textColumn = columns.at(-1) ?? '';
  const rows = [
    columns.map((name) => labelOf(name).toUpperCase()),
    ...records.map((record) => [...cellsOf(leadingColumns, record), sanitizeText(String(record[textColumn]))]),
  ];
  const widths = columnWidthsOf(rows).slice(0, -1);

  for (const row of rows) {
    const leadingCells = widths.map((width, column) => row[column]?.padEnd(width + COLUMN_GAP.length)).join('');
    const indent = ' '.repeat(leadingCells.length);
    // Empty lines get no indent.
    const text = row.at(-1)?.replace(/\n(?!\n)/g, `\n${indent}`);
    console.log(`${leadingCells}${text}`.trimEnd());
  }
}

/** Prints one line for each field of a record: its name, and its value in full. */
export function printFields(record: Row): void {
  printAligned(Object.entries(record).map(([name, value]) => [labelOf(name), formatValue(name, value)]));
}

/** Prints an entity's fields, and then each of its nested lists. */
export function printEntity(entity: Row): void {
  const isNestedList = ([name, value]: [string, unknown]): boolean =>
    NESTED_LISTS.includes(name) && Array.isArray(value);
  const plainFields = Object.entries(entity).filter((field) => !isNestedList(field));
  printFields(Object.fromEntries(plainFields));

  const { opinions, stages = [], calls, notices = [] } = entity as Record<string, Row[] | undefined>;
  const opinionRows = (opinions ?? []).map((opinion) => ({ ...opinion, comment: opinion.comment ?? opinion.error }));
  const callRows = Array.isArray(calls) ? calls.map((call) => ({ ...call, input: call.preview })) : [];
  printNestedList(['persona', 'rating', 'comment'], opinionRows);
  printNestedList(['stage', 'state', 'chars', 'error'], stages);
  printNestedList(['call', 'tool', 'state', 'input'], callRows);
  printNestedList(['key', 'message'], notices);
}

/** Prints a list under the table before it, unless the list is empty. */
export function printNestedList(columns: readonly string[], records: Row[]): void {
  if (records.length > 0) {
    console.log();
    printRecordsWithText(columns, records);
  }
}

/** An id is never truncated, so that it can be copied into the next command. */
function cellsOf(columns: readonly string[], record: Row): string[] {
  return columns.map((name) => {
    const cell = formatValue(name, record[name]);
    return name === 'id' ? cell : truncateCell(cell);
  });
}

function printAligned(rows: string[][]): void {
  const style = { head: [], border: [], 'padding-left': 0, 'padding-right': 0 };
  // Each chunk begins with this blank row, which gives all chunks the same widths. It is cut off before printing.
  const spacerRow = columnWidthsOf(rows).map((width) => ' '.repeat(width));

  for (let start = 0; start < rows.length; start += ROWS_PER_CHUNK) {
    const table = new Table({ chars: NO_BORDERS, style });
    table.push(spacerRow, ...rows.slice(start, start + ROWS_PER_CHUNK));
    const withoutTrailingSpaces = table.toString().replace(/ +$/gm, '');
    console.log(withoutTrailingSpaces.slice('\n'.length));
  }
}

function columnWidthsOf(rows: string[][]): number[] {
  const [firstRow = []] = rows;
  return firstRow.map((_, column) => rows.reduce((width, row) => Math.max(width, row[column]?.length ?? 0), 0));
}
