import type { HistoryItem, Selection } from '@wakeline/domain';
import { latestPosition, pages, type Client } from '@wakeline/sdk';
import { createClient } from '../api/create-client.js';
import { eventCellsOf } from '../api/event-cells.js';
import type { CommonFlags } from '../flags.js';
import { printJson } from '../output.js';
import { listenForStop } from '../signals.js';

const RETRY_MS = 10_000;
/** The widths are fixed, because each line is printed before the later lines are known. */
const COLUMN_WIDTHS = [6, 24, 24, 12, 15];

/** `wakeline tail`: prints the past events that match a filter, and then each new one until a signal stops it. */
export async function tailEvents(
  filter: Selection,
  flags: CommonFlags & { lines: number; follow: boolean },
): Promise<void> {
  const client = createClient({ ...flags, retryMs: RETRY_MS });
  const print = flags.json ? printJson : printEventLine;

  // The past events end at this position and the live events begin after it, so no event falls between them.
  const logEnd = await latestPosition(client);
  const pastFilter = { ...filter, at: logEnd };
  if (filter.after !== undefined || filter.since !== undefined) {
    for await (const page of pages<HistoryItem>(client, 'event', 'list', pastFilter)) {
      for (const item of page) print(item);
    }
  } else if (flags.lines > 0) {
    for (const item of await readLatestEvents(client, pastFilter, flags.lines)) print(item);
  }

  const hasUntilPassed = filter.until !== undefined && Date.parse(filter.until) <= Date.now();
  if (!flags.follow || hasUntilPassed) return;

  const liveFilter = { ...filter, after: Math.max(logEnd, filter.after ?? 0) };
  for await (const item of client.follow(liveFilter, { signal: listenForStop() })) print(item);
}

/** Returns the last `count` events that match the filter, oldest first. */
async function readLatestEvents(client: Client, filter: Selection, count: number): Promise<HistoryItem[]> {
  const input = { ...filter, newestFirst: true, limit: count };
  const newestFirst: HistoryItem[] = [];
  for await (const page of pages<HistoryItem>(client, 'event', 'list', input)) {
    newestFirst.push(...page);
    if (newestFirst.length >= count) break;
  }
  return newestFirst.slice(0, count).reverse();
}

function printEventLine(item: HistoryItem): void {
  const cells = eventCellsOf(item).map((cell, column) => cell.padEnd(COLUMN_WIDTHS[column] ?? 0));
  console.log(cells.join('  ').trimEnd());
}
