import { board, isClosed, itemOf, readChange } from '@wakeline/domain';
import type { BoardBundle, BoardChange, BoardItem, BoardRecord, CloudEvent, HistoryItem } from '@wakeline/domain';
import type { CallOptions } from '../client/api.js';
import type { BaseClient } from '../client/base-client.js';
import { pages } from '../client/pages.js';

/** What was on a board at some point, as {@link boardAt} returns it. */
export interface BoardContents {
  /** Every item that had been added by then, open or closed. Items have their titles, but no bodies or failures. */
  items: Omit<BoardItem, 'textHash'>[];
  /** Every bundle that had been made by then, open or closed. */
  bundles: BoardBundle[];
}

/**
 * Returns a board's items and bundles as they were at a position in the log, or at a time in ISO 8601. It reads all of
 * the board's events up to that point, so it takes longer for a board with a long history.
 *
 * @example
 * const { items, bundles } = await boardAt(client, 'backend', '2026-01-31T09:30:00Z');
 */
export async function boardAt(
  client: BaseClient,
  id: string,
  at: number | string,
  options?: CallOptions,
): Promise<BoardContents> {
  const replay = new BoardReplay();
  for await (const page of pages<HistoryItem>(client, board.name, 'events', { id, at }, options)) {
    for (const { event } of page) replay.apply(event);
  }
  return replay.finish();
}

/**
 * Folds a board's events, and remembers what the board's own state leaves out: titles, bundles' failures and contents,
 * and the closed items and bundles that the state drops when the board is tidied.
 */
class BoardReplay {
  private state: BoardRecord | undefined;

  // An item's id can be used again, so these are keyed by the revision at which the item was added.
  private readonly items = new Map<number, BoardRecord['items'][number]>();
  private readonly itemTitles = new Map<number, string>();

  // These are keyed by the bundle's number.
  private readonly bundles = new Map<number, BoardRecord['bundles'][number]>();
  private readonly bundleFailures = new Map<number, string | undefined>();
  private readonly bundleContents = new Map<number, BoardBundle['contents']>();

  apply(event: CloudEvent): void {
    const change = readChange(board.name, event) as BoardChange | string;
    const isUnreadable = typeof change === 'string';
    if (isUnreadable) return;

    const { name, data } = change;
    if (name === 'tidied') this.copyFromState({ includeOpenItems: false });
    if (name === 'added') this.itemTitles.set(event.revision, data.title);
    if (name === 'edited' && data.title !== undefined) {
      const editedItem = this.state?.items.find(({ item }) => item === data.item);
      if (editedItem) this.itemTitles.set(editedItem.added, data.title);
    }
    if (name === 'split' || name === 'rejected') this.bundleFailures.set(data.bundle, data.failure);
    if ((name === 'bundled' || name === 'revised') && data.head) this.bundleContents.set(data.bundle, data.contents);

    this.state = board.fold(this.state, change, event);
  }

  finish(): BoardContents {
    this.copyFromState({ includeOpenItems: true });

    const items = [...this.items.values()].map((item) => ({
      ...itemOf(item),
      title: this.itemTitles.get(item.added) ?? '',
    }));
    const bundles = [...this.bundles.values()].map((bundle) => {
      const failure = this.bundleFailures.get(bundle.bundle) ?? null;
      const contents = this.bundleContents.get(bundle.bundle);
      return { ...bundle, failure, ...(contents && { contents }) };
    });
    return { items, bundles };
  }

  private copyFromState({ includeOpenItems }: { includeOpenItems: boolean }): void {
    for (const item of this.state?.items ?? []) {
      if (includeOpenItems || isClosed(item)) this.items.set(item.added, item);
    }
    for (const bundle of this.state?.bundles ?? []) this.bundles.set(bundle.bundle, bundle);
  }
}
