import type { HistoryItem, Selection } from '@wakeline/domain';
import { latestPosition, pages } from '@wakeline/sdk';
import { connect } from '../api/connect.js';
import { eventCells } from '../api/tables.js';
import type { Shared } from '../flags.js';
import { printJson } from '../output.js';
import { stopSignal } from '../signals.js';

const WIDTHS = [6, 24, 24, 12, 15];

export async function tail(filter: Selection, options: Shared & { lines: number; follow: boolean }): Promise<void> {
  const client = connect({ ...options, retryMs: 10_000 });
  const show = (item: HistoryItem): void =>
    options.json
      ? printJson(item)
      : console.log(
          eventCells(item)
            .map((cell, at) => cell.padEnd(WIDTHS[at] ?? 0))
            .join('  ')
            .trimEnd(),
        );

  // The past ends here and the live stream begins here, so nothing falls between them.
  const at = await latestPosition(client);
  if (filter.after !== undefined || filter.since !== undefined) {
    for await (const items of pages<HistoryItem>(client, 'event', 'list', { ...filter, at })) items.forEach(show);
  } else if (options.lines > 0) {
    const latest: HistoryItem[] = [];
    for await (const items of pages<HistoryItem>(client, 'event', 'list', {
      ...filter,
      at,
      newestFirst: true,
      limit: options.lines,
    })) {
      if (latest.push(...items) >= options.lines) break;
    }
    latest.slice(0, options.lines).reverse().forEach(show);
  }
  const over = filter.until !== undefined && Date.parse(filter.until) <= Date.now();
  if (!options.follow || over) return;
  for await (const item of client.follow(
    { ...filter, after: Math.max(at, filter.after ?? 0) },
    { signal: stopSignal() },
  ))
    show(item);
}
