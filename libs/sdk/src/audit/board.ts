import { board, isClosed, itemOf, readChange } from '@wakeline/domain';
import type { BoardBundle, BoardChange, BoardItem, BoardRecord, HistoryItem } from '@wakeline/domain';
import type { CallOptions } from '../client/api.js';
import type { BaseClient } from '../client/base.js';
import { pages } from '../client/pages.js';

export interface BoardContents {
  items: Omit<BoardItem, 'textHash'>[];
  bundles: BoardBundle[];
}

/** A board's items and bundles as they were, folded from its events. Items have no bodies or failures. */
export async function boardAt(
  client: BaseClient,
  id: string,
  at: number | string,
  options?: CallOptions,
): Promise<BoardContents> {
  // Items are known by `added`, since an id can be used again.
  const titles = new Map<number, string>();
  const items = new Map<number, BoardRecord['items'][number]>();
  const failures = new Map<number, string | undefined>();
  const bundles = new Map<number, BoardRecord['bundles'][number]>();
  const contents = new Map<number, BoardBundle['contents']>();
  let state: BoardRecord | undefined;
  const keep = (all: boolean): void => {
    for (const item of state?.items ?? []) if (all || isClosed(item)) items.set(item.added, item);
    for (const bundle of state?.bundles ?? []) bundles.set(bundle.bundle, bundle);
  };
  for await (const page of pages<HistoryItem>(client, board.name, 'events', { id, at }, options)) {
    for (const { event } of page) {
      const change = readChange(board.name, event) as BoardChange | string;
      if (typeof change === 'string') continue;
      const { name, data } = change;
      // The state lets go of what is closed.
      if (name === 'tidied') keep(false);
      if (name === 'added') titles.set(event.revision, data.title);
      if (name === 'edited' && data.title !== undefined) {
        const edited = state?.items.find(({ item }) => item === data.item);
        if (edited) titles.set(edited.added, data.title);
      }
      if (name === 'split' || name === 'rejected') failures.set(data.bundle, data.failure);
      if ((name === 'bundled' || name === 'revised') && data.head) contents.set(data.bundle, data.contents);
      state = board.fold(state, change, event);
    }
  }
  keep(true);
  return {
    items: [...items.values()].map((item) => ({ ...itemOf(item), title: titles.get(item.added) ?? '' })),
    bundles: [...bundles.values()].map((bundle) => ({
      ...bundle,
      failure: failures.get(bundle.bundle) ?? null,
      ...(contents.get(bundle.bundle) && { contents: contents.get(bundle.bundle) }),
    })),
  };
}
