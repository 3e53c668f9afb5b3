import { boardAt, pages, readAll } from 'wakeline/browser';
import type { BoardBundle, BoardContents, BoardItem, BoardSummary } from 'wakeline/browser';
import { useLoad, type Loaded } from '../live/load.js';
import { useAt } from '../live/route.js';
import { client } from '../live/session.js';

const NOTICES_EVERY_MS = 2000;
const MAX_PAGE = 1000;

export type Item = BoardContents['items'][number];

export interface Board extends BoardContents {
  board: BoardSummary;
}

/** A board's closed items and bundles have no limit, so the page reads only this many of the latest. */
export type Shown = Record<'merged' | 'removed' | 'bundles', number>;

async function latest<Part>(verb: 'items' | 'bundles', count: number, filter: object): Promise<Part[]> {
  const parts: Part[] = [];
  if (count === 0) return parts;
  const input = { ...filter, newestFirst: true, limit: Math.min(count, MAX_PAGE) };
  for await (const page of pages<Part>(client, 'board', verb, input)) {
    parts.push(...page);
    if (parts.length >= count) break;
  }
  return parts.slice(0, count);
}

/** Each part once, in the order of its number. */
function merged<Part>(lists: Part[][], numberOf: (part: Part) => number): Part[] {
  const byNumber = new Map(lists.flat().map((part) => [numberOf(part), part]));
  return [...byNumber.values()].sort((a, b) => numberOf(a) - numberOf(b));
}

/** All of a board's open items and bundles, and the latest of its closed ones, oldest first. */
export function useBoard(id: string, shown: Shown): Loaded<Board> {
  const at = useAt();
  return useLoad({ kind: 'board', id }, [shown], async (fresh) => {
    const board = await client.boards.get(id, { ...fresh, at });
    if (at) return { board, ...(await boardAt(client, id, at)) };
    const ofBoard = { ...fresh, id };
    const brief = { ...ofBoard, brief: true };
    const [openItems, mergedItems, removedItems, openBundles, latestBundles] = await Promise.all([
      readAll<BoardItem>(client, 'board', 'items', { ...brief, open: true }),
      latest<BoardItem>('items', Math.min(shown.merged, board.merged), { ...brief, state: 'merged' }),
      latest<BoardItem>('items', Math.min(shown.removed, board.removed), { ...brief, state: 'removed' }),
      readAll<BoardBundle>(client, 'board', 'bundles', { ...ofBoard, open: true }),
      latest<BoardBundle>('bundles', shown.bundles, ofBoard),
    ]);
    return {
      board,
      items: merged([openItems.items, mergedItems, removedItems], ({ added }) => added),
      bundles: merged([openBundles.items, latestBundles], ({ bundle }) => bundle),
    };
  });
}

/** A notice can come with no event of the board's, as when an agent dies or a bundle falls due, so these are polled. */
export function useNotices(id: string): BoardSummary['notices'] | undefined {
  const at = useAt();
  const watch = { kind: 'board', id, everyMs: NOTICES_EVERY_MS };
  return useLoad(watch, [], (fresh) => client.boards.get(id, { ...fresh, at })).data?.notices;
}
