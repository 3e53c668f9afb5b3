import { pipeline } from 'node:stream/promises';
import { EXPORT_FORMATS, type ExportFormat, type HistoryItem, type Selection } from '@wakeline/domain';
import { connect } from '../api/connect.js';
import { latestPosition, pages } from '../api/pages.js';
import { writeWhole } from '../files.js';
import type { Shared } from '../flags.js';
import { counted, note } from '../output.js';

export async function exportEvents(
  filter: Selection,
  options: Shared & { format?: keyof typeof EXPORT_FORMATS; out?: string },
): Promise<void> {
  const { out } = options;
  const format: ExportFormat = EXPORT_FORMATS[options.format ?? (/\.csv$/i.test(out ?? '') ? 'csv' : 'jsonl')];
  const client = connect(options);
  // An export of a busy log must end.
  const at = await latestPosition(client);
  let count = 0;
  async function* text(): AsyncGenerator<string> {
    let { header } = format;
    for await (const items of pages<HistoryItem>(client, 'event', 'list', { ...filter, at })) {
      count += items.length;
      yield header + items.map((item) => format.line(item)).join('');
      header = '';
    }
  }
  if (!out) return pipeline(text(), process.stdout, { end: false });
  await writeWhole(out, text());
  note(`wrote ${counted(count, 'event')} to ${out}`);
}
