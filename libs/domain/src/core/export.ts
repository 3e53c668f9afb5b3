import type { HistoryItem } from './event.js';

export interface ExportFormat {
  mediaType: string;
  header: string;
  line(item: HistoryItem): string;
}

const COLUMNS = [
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

/** What a spreadsheet would run as a formula, or turn into a number, a date or a truth value. */
const NOT_TEXT = /^\s*[=+\-@＝＋－＠]|^[\t\r']|^[\d\s.,:/%$€£()eE+-]+$|^(true|false)$/i;

function cell(value: unknown): string {
  if (typeof value === 'number') return String(value);
  // Control characters and half pairs have no place in a CSV file. The `data` column keeps them, escaped.
  const text = typeof value === 'string' ? value.replace(/[^\P{Cc}\t\r\n]|\p{Cs}/gu, '\ufffd') : '';
  return `"${NOT_TEXT.test(text) ? "'" : ''}${text.replaceAll('"', '""')}"`;
}

export const EXPORT_FORMATS = {
  jsonl: { mediaType: 'application/x-ndjson', header: '', line: ({ event }) => `${JSON.stringify(event)}\n` },
  csv: {
    mediaType: 'text/csv',
    // Without the byte order mark, Excel reads UTF-8 as the system's old code page.
    header: `\ufeff${COLUMNS.join(',')}\r\n`,
    line({ position, event }) {
      const { time, source, revision, type, authid, id, correlationid, causationid, data } = event;
      const cells = [
        position,
        time,
        source,
        revision,
        type,
        authid,
        data.reason,
        id,
        correlationid,
        causationid,
        JSON.stringify(data),
      ];
      return `${cells.map(cell).join(',')}\r\n`;
    },
  },
} satisfies Record<string, ExportFormat>;
