import { isItemClosed, ITEM_STATES, MERGE_BUCKETS_SECONDS, messageOf, NOTICE_KINDS } from '@wakeline/domain';
import type { BoardRecord, BoardSummary } from '@wakeline/domain';
import type { ViewRunner } from '@wakeline/projection';
import type { Host } from '@wakeline/service';
import type { Metric } from 'prom-client';
import type { BoardSummaries } from './summaries.js';
import type { BoardTables } from './tables.js';

/** A row is a board's whole state, so few are read at a time. */
const BOARDS_AT_ONCE = 20;
const OPEN_STATES = ITEM_STATES.filter((state) => !isItemClosed({ state }));

interface Sample {
  value: number;
  labels?: Record<string, string | number>;
  /** A histogram's series have names of their own. */
  suffix?: string;
}

interface BoardMetric {
  name: string;
  help: string;
  type: 'gauge' | 'counter' | 'histogram';
  samples(board: BoardRecord, summary: BoardSummary, nowMs: number): Sample[];
}

/** An item has landed once its agent has pushed its work. It is merged later, in a bundle. */
const METRICS: BoardMetric[] = [
  {
    name: 'wakeline_board_items',
    help: "A board's items, by state",
    type: 'gauge',
    samples: (_, summary) => ITEM_STATES.map((state) => ({ labels: { state }, value: summary[state] })),
  },
  {
    name: 'wakeline_board_oldest_item_age_seconds',
    help: 'How long the oldest item in each state has waited; for landed and bundled items, since they landed',
    type: 'gauge',
    samples: ({ items }, _, nowMs) =>
      OPEN_STATES.map((state) => {
        const inState = items.filter((item) => item.state === state);
        const ages = inState.map(({ landedAt, since }) => secondsSince(landedAt ?? since, nowMs));
        return { labels: { state }, value: Math.max(0, ...ages) };
      }),
  },
  {
    name: 'wakeline_board_merge_duration_seconds',
    help: "Time from an item's landing to its merge",
    type: 'histogram',
    samples: ({ totals, closed }) => [
      ...MERGE_BUCKETS_SECONDS.map((le, index) => ({
        suffix: '_bucket',
        labels: { le },
        value: totals.mergedWithin[index] ?? 0,
      })),
      { suffix: '_bucket', labels: { le: '+Inf' }, value: closed.merged },
      { suffix: '_sum', value: totals.mergeSeconds },
      { suffix: '_count', value: closed.merged },
    ],
  },
  {
    name: 'wakeline_board_bundles_total',
    help: 'Closed bundles, by outcome; split and rejected ones have failed',
    type: 'counter',
    samples: ({ totals }) => Object.entries(totals.bundles).map(([outcome, value]) => ({ labels: { outcome }, value })),
  },
  {
    name: 'wakeline_board_bundler_silence_seconds',
    help: "How long no bundler has held the board's lease",
    type: 'gauge',
    samples: ({ lease, lastBundler, createdAt }, _, nowMs) => [
      { value: lease ? 0 : secondsSince(lastBundler?.until ?? createdAt, nowMs) },
    ],
  },
  {
    name: 'wakeline_board_notices',
    help: "A board's notices, by kind",
    type: 'gauge',
    samples: (_, { notices }) =>
      NOTICE_KINDS.map((kind) => ({
        labels: { kind },
        value: notices.filter((notice) => notice.kind === kind).length,
      })),
  },
];

type Series = Required<Omit<Sample, 'suffix'>> & { metricName: string };

/**
 * Registers the boards' metrics. Every figure is read from the view at each scrape, so all replicas report the same,
 * and a restart resets no counter.
 */
export function registerBoardMetrics(host: Host, view: ViewRunner<BoardTables>, summaries: BoardSummaries): void {
  let reading: Promise<Map<string, Series[]> | undefined> | undefined;
  const read = async (): Promise<Map<string, Series[]> | undefined> => {
    try {
      return await readSeries(view, summaries);
    } catch (error) {
      // A scrape matters most during an outage, so unknown figures must not fail it.
      host.logger.warn({ error: messageOf(error) }, "boards' metrics can't be read");
      return undefined;
    } finally {
      reading = undefined;
    }
  };
  // The metrics of one scrape share one read.
  const readOnce = (): typeof reading => {
    reading ??= read();
    return reading;
  };
  for (const { name, help, type } of METRICS) {
    // prom-client's own histogram can't be set to stored counts, but its registry takes any metric that has `get`.
    const get = async (): Promise<object> => {
      const series = view.unready ? undefined : await readOnce();
      return { name, help, type, values: series?.get(name) ?? [] };
    };
    host.metrics.registerMetric({ name, get } as unknown as Metric);
  }
}

async function readSeries(view: ViewRunner<BoardTables>, summaries: BoardSummaries): Promise<Map<string, Series[]>> {
  const series = new Map(METRICS.map(({ name }) => [name, [] as Series[]]));
  for await (const board of everyBoard(view)) {
    const summary = await summaries.of(board);
    for (const metric of METRICS) {
      for (const { value, labels, suffix = '' } of metric.samples(board, summary, Date.now())) {
        const entry = { metricName: metric.name + suffix, labels: { board: board.id, ...labels }, value };
        series.get(metric.name)?.push(entry);
      }
    }
  }
  return series;
}

async function* everyBoard(view: ViewRunner<BoardTables>): AsyncGenerator<BoardRecord> {
  let after = '';
  for (;;) {
    const rows = await view.read(undefined, (db) =>
      db
        .selectFrom('entities')
        .select(['id', 'json'])
        .where('id', '>', after)
        .orderBy('id')
        .limit(BOARDS_AT_ONCE)
        .execute(),
    );
    for (const { id, json } of rows) {
      after = id;
      yield JSON.parse(json) as BoardRecord;
    }
    if (rows.length < BOARDS_AT_ONCE) return;
  }
}

function secondsSince(time: string, nowMs: number): number {
  return Math.max(0, nowMs - Date.parse(time)) / 1000;
}
