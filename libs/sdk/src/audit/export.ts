import { EXPORT_FORMATS, type ExportFormat, type HistoryItem, type Selection } from '@wakeline/domain';
import type { BaseClient } from '../client/base.js';
import { latestPosition, pages } from '../client/pages.js';

/** The audit trail as JSON Lines or CSV, in parts. It ends where the log ended when it began, or `at` an earlier point. */
export async function* exportEvents(
  client: BaseClient,
  filter: Selection & { at?: number | string | undefined },
  formatName: keyof typeof EXPORT_FORMATS,
): AsyncGenerator<{ text: string; events: number }> {
  const format: ExportFormat = EXPORT_FORMATS[formatName];
  const at = filter.at ?? (await latestPosition(client));
  let { header } = format;
  for await (const items of pages<HistoryItem>(client, 'event', 'list', { ...filter, at })) {
    yield { text: header + items.map((item) => format.line(item)).join(''), events: items.length };
    header = '';
  }
}
