import type { HistoryItem } from './event.js';

export interface ExportFormat {
  mediaType: string;
  /** The text that comes before the first event. */
  header: string;
  line(item: HistoryItem): string;
}

/** Without the byte order mark, Excel reads UTF-8 as the system's old code page. */
export const CSV_BYTE_ORDER_MARK = '\ufeff';

const CSV_COLUMNS = [
  'position',
  'time',
  'entity',
  'revision',
  'type',
  'caller',
  'reason',
  'id',
  'correlation',
  'causation',
  'data',
];

/** The file formats in which the gateway, the SDK and the CLI export the audit trail. */
export const EXPORT_FORMATS = {
  jsonl: { mediaType: 'application/x-ndjson', header: '', line: ({ event }) => `${JSON.stringify(event)}\n` },
  csv: {
    mediaType: 'text/csv',
    header: `${CSV_BYTE_ORDER_MARK}${CSV_COLUMNS.join(',')}\r\n`,
    line: formatCsvLine,
  },
} satisfies Record<string, ExportFormat>;

function formatCsvLine({ position, event }: HistoryItem): string {
  const cells = [
    position,
    event.time,
    event.source,
    event.revision,
    event.type,
    event.authid,
    event.data.reason,
    event.id,
    event.correlationid,
    event.causationid,
    JSON.stringify(event.data),
  ];
  return csvLineOf(cells);
}

/** One line of a CSV file, in which a text stays a text in any spreadsheet. */
export function csvLineOf(cells: readonly unknown[]): string {
  return `${cells.map(formatCsvCell).join(',')}\r\n`;
}

/** Control characters other than tabs and line ends, and halves of surrogate pairs. */
const UNFIT_FOR_CSV = /[^\P{Cc}\t\r\n]|\p{Cs}/gu;

/** Texts that a spreadsheet would run as a formula, or turn into a number, a date or a truth value. */
const MISREAD_BY_SPREADSHEETS = /^\s*[=+\-@＝＋－＠]|^[\t\r']|^[\d\s.,:/%$€£()eE+-]+$|^(true|false)$/i;

function formatCsvCell(value: unknown): string {
  if (typeof value === 'number') return String(value);

  // The `data` column still has the replaced characters, as JSON escapes.
  const text = typeof value === 'string' ? value.replace(UNFIT_FOR_CSV, '\ufffd') : '';
  // A leading apostrophe makes a spreadsheet treat the cell as text.
  const textMarker = MISREAD_BY_SPREADSHEETS.test(text) ? "'" : '';
  return `"${textMarker}${text.replaceAll('"', '""')}"`;
}
