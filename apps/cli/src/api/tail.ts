import { LIMITS, type HistoryItem } from '@wakeline/domain';
import type { FollowFilter } from '@wakeline/sdk';
import type { Shared } from '../flags.js';
import { printJson } from '../output.js';
import { stopSignal } from '../signals.js';
import { connect } from './connect.js';
import { eventCells } from './tables.js';

const WIDTHS = [6, 24, 24, 12, 15];

export async function tail(filter: FollowFilter, options: Shared & { lines: number; follow: boolean }): Promise<void> {
  const client = connect({ ...options, retryMs: 10_000 });
  const signal = stopSignal();
  const show = (item: HistoryItem): void =>
    options.json
      ? printJson(item)
      : console.log(
          eventCells(item)
            .map((cell, at) => cell.padEnd(WIDTHS[at] ?? 0))
            .join('  ')
            .trimEnd(),
        );

  let { after } = filter;
  if (after === undefined) {
    const latest: HistoryItem[] = [];
    let cursor: string | undefined;
    do {
      const page = await client.events(
        { ...filter, cursor, newestFirst: true, limit: options.lines - latest.length || 1 },
        { signal },
      );
      latest.push(...page.items);
      cursor = page.next ?? undefined;
    } while (cursor && latest.length < options.lines);
    after = latest[0]?.position ?? 0;
    latest.slice(0, options.lines).reverse().forEach(show);
  } else if (!options.follow) {
    for (let cursor: string | null | undefined; cursor !== null;) {
      const page = await client.events({ ...filter, cursor, limit: LIMITS.pageItems }, { signal });
      page.items.forEach(show);
      cursor = page.next;
    }
  }
  if (options.follow) for await (const item of client.follow({ ...filter, after }, { signal })) show(item);
}
