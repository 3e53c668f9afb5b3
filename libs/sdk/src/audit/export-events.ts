import { EXPORT_FORMATS, type ExportFormat, type HistoryItem, type Selection } from '@wakeline/domain';
import type { BaseClient } from '../client/base-client.js';
import { latestPosition, pages } from '../client/pages.js';

/**
 * Exports the events that match a filter as JSON Lines (`jsonl`) or as CSV (`csv`), as `wakeline export` does. Each
 * part that it yields has the next piece of the `text`, and the number of `events` in that piece.
 *
 * The export ends where the log ended when the export began, or at the position or time `filter.at`.
 *
 * @example
 * for await (const { text } of exportEvents(client, { kind: 'agent' }, 'csv')) process.stdout.write(text);
 */
export async function* exportEvents(
  client: BaseClient,
  filter: Selection & { at?: number | string | undefined },
  formatName: keyof typeof EXPORT_FORMATS,
): AsyncGenerator<{ text: string; events: number }> {
  const format: ExportFormat = EXPORT_FORMATS[formatName];
  const at = filter.at ?? (await latestPosition(client));

  let unwrittenHeader = format.header;
  for await (const items of pages<HistoryItem>(client, 'event', 'list', { ...filter, at })) {
    const lines = items.map((item) => format.line(item));
    yield { text: unwrittenHeader + lines.join(''), events: items.length };
    unwrittenHeader = '';
  }
}
