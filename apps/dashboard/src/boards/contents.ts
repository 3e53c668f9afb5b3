import { boardAt, readAll, type BoardContents, type BoardItem, type BoardSummary } from 'wakeline/browser';
import { useLoad, type Loaded } from '../live/load.js';
import { useAt } from '../live/route.js';
import { client } from '../live/session.js';

export const LATEST = 20;
const NOTICES_EVERY_MS = 2000;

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
      tried.length > 0
        ? (await client.boards.items(id, { item: tried.map(({ item }) => item), open: true })).items
        : [];
    const items = new Map([...merged.items.reverse(), ...open.items, ...failed].map((one) => [one.added, one]));
    return { board, items: [...items.values()], bundles: bundles.items.reverse() };
  });
}

/** A notice can come with no event of the board's, as when an agent dies or a bundle falls due, so these are polled. */
export function useNotices(id: string): BoardSummary['notices'] | undefined {
  const at = useAt();
  const watch = { kind: 'board', id, everyMs: NOTICES_EVERY_MS };
  return useLoad(watch, [], (fresh) => client.boards.get(id, { ...fresh, at })).data?.notices;
}
