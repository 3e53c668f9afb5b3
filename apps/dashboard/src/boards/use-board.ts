import {
  boardAt,
  pages,
  readAll,
  type BoardBundle,
  type BoardContents,
  type BoardItem,
  type BoardSummary,
} from 'wakeline/browser';
import { client } from '../api/client.js';
import type { Freshness } from '../api/freshness.js';
import type { QueryResult } from '../api/live-query.js';
import { useLiveQuery } from '../api/use-live-query.js';
import { usePastTime } from '../routing/moment.js';

const NOTICES_POLL_MS = 2000;
/** The most items or bundles that the server returns for one request. */
const MAX_PAGE_SIZE = 1000;

/**
 * An item of a board. Its field `item` is its id.
 * Ids can be reused, so `added`, the board's revision when it was added, identifies it.
 */
export type Item = BoardContents['items'][number] & Pick<BoardItem, 'costUsd'>;

/** A board's summary, with its items and bundles, oldest first. */
export interface LoadedBoard extends BoardContents {
  board: BoardSummary;
}

/** A board keeps any number of closed items and bundles, so the page reads only this many of the latest. */
export type ListLimits = Record<'merged' | 'removed' | 'bundles', number>;

/** The live data of a board's page: all open items and bundles, and the latest closed items and bundles. */
export function useBoard(id: string, limits: ListLimits): QueryResult<LoadedBoard> {
  const at = usePastTime();
  const { data, error } = useLiveQuery({ kind: 'board', id }, [limits], async (freshness) => {
    const board = await client.boards.get(id, { ...freshness, at });
    const contents = at ? await boardAt(client, id, at) : await readCurrentContents(board, limits, freshness);
    return { board, ...contents };
  });

  // A notice can appear with no event of the board's, as when an agent dies or a bundle falls due.
  // So the notices are polled.
  const { data: polledBoard } = useLiveQuery({ kind: 'board', id, pollMs: NOTICES_POLL_MS }, [], (freshness) =>
    client.boards.get(id, { ...freshness, at }),
  );

  if (!data || !polledBoard) return { data, error };
  return { data: { ...data, board: { ...data.board, notices: polledBoard.notices } }, error };
}

async function readCurrentContents(
  board: BoardSummary,
  limits: ListLimits,
  freshness: Freshness,
): Promise<BoardContents> {
  const bundlesInput = { ...freshness, id: board.id };
  // `brief` leaves out the items' bodies and failures.
  const itemsInput = { ...bundlesInput, brief: true };
  const [openItems, mergedItems, removedItems, openBundles, latestBundles] = await Promise.all([
    readAll<BoardItem>(client, 'board', 'items', { ...itemsInput, open: true }),
    readLatest<BoardItem>('items', Math.min(limits.merged, board.merged), { ...itemsInput, state: 'merged' }),
    readLatest<BoardItem>('items', Math.min(limits.removed, board.removed), { ...itemsInput, state: 'removed' }),
    readAll<BoardBundle>(client, 'board', 'bundles', { ...bundlesInput, open: true }),
    readLatest<BoardBundle>('bundles', limits.bundles, bundlesInput),
  ]);
  return {
    items: mergeSorted([openItems.items, mergedItems, removedItems], ({ added }) => added),
    bundles: mergeSorted([openBundles.items, latestBundles], ({ bundle }) => bundle),
  };
}

async function readLatest<Row>(verb: 'items' | 'bundles', count: number, filter: object): Promise<Row[]> {
  if (count === 0) return [];

  const rows: Row[] = [];
  const input = { ...filter, newestFirst: true, limit: Math.min(count, MAX_PAGE_SIZE) };
  for await (const page of pages<Row>(client, 'board', verb, input)) {
    rows.push(...page);
    if (rows.length >= count) break;
  }
  return rows.slice(0, count);
}

/** Joins lists that may overlap. The result has one row for each number, in ascending order. */
function mergeSorted<Row>(lists: Row[][], numberOf: (row: Row) => number): Row[] {
  const byNumber = new Map(lists.flat().map((row) => [numberOf(row), row]));
  return [...byNumber.values()].sort((a, b) => numberOf(a) - numberOf(b));
}
