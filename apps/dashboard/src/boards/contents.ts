import { boardAt, readAll, type BoardContents, type BoardItem, type BoardSummary } from 'wakeline/browser';
import { useLoad, type Loaded } from '../live/load.js';
import { useAt } from '../live/route.js';
import { client } from '../live/session.js';

export const LATEST = 20;

export interface Board extends BoardContents {
  board: BoardSummary;
}

/** Its open items, and the latest of its merged items and its bundles. */
export function useBoard(id: string): Loaded<Board> {
  const at = useAt();
  return useLoad({ kind: 'board', id }, [], async (fresh) => {
    const board = await client.boards.get(id, { ...fresh, at });
    if (at) return { board, ...(await boardAt(client, id, at)) };
    const latest = { ...fresh, newestFirst: true, limit: LATEST };
    const [open, merged, bundles] = await Promise.all([
      readAll<BoardItem>(client, 'board', 'items', { ...fresh, id, open: true, brief: true }),
      client.boards.items(id, { ...latest, state: 'merged', brief: true }),
      client.boards.bundles(id, latest),
    ]);
    const tried = open.items.filter(({ attempts }) => attempts > 0).slice(0, 100);
    const failed =
      tried.length > 0 ? (await client.boards.items(id, { item: tried.map(({ item }) => item) })).items : [];
    const items = new Map([...merged.items.reverse(), ...open.items, ...failed].map((one) => [one.item, one]));
    return { board, items: [...items.values()], bundles: bundles.items.reverse() };
  });
}
