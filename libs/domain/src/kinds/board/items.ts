// Lookups of the items in a board's state, which the board's decisions share.
import { refuse, type Refusal } from '../../core/index.js';
import { isClosed, isHeld, type BoardRecord, type HeldItem, type ItemRecord } from './state.js';

/** The item with this id, unless that item is merged or removed. */
export function findOpenItem(board: BoardRecord, itemId: string | undefined): ItemRecord | undefined {
  return board.items.find((record) => record.item === itemId && !isClosed(record));
}

export function refuseNoOpenItem(board: BoardRecord, itemId: string | undefined): Refusal {
  return refuse('no_item', `${board.id} has no open item ${itemId}`, 'not_found');
}

/** The item that an agent is working on. An agent holds at most one item. */
export function findItemHeldBy(board: BoardRecord, agent: string): HeldItem | undefined {
  return board.items.find((record): record is HeldItem => record.agent === agent && isHeld(record));
}

/** The item that `pop` hands out next: the oldest ready unblocker, or else the oldest ready item. */
export function nextItem<Candidate extends Pick<ItemRecord, 'state' | 'unblocker'>>(
  itemsOldestFirst: readonly Candidate[],
): Candidate | undefined {
  const unblocker = itemsOldestFirst.find((item) => item.state === 'ready' && item.unblocker);
  return unblocker ?? itemsOldestFirst.find((item) => item.state === 'ready');
}

/**
 * The git branch on which an agent works on an item, such as `ann/7`. An issue that was reopened after its merge gets
 * a fresh branch, such as `ann/7.2`.
 */
export function branchFor(agent: string, { item, reopened }: Pick<ItemRecord, 'item' | 'reopened'>): string {
  const suffix = reopened ? `.${reopened + 1}` : '';
  return `${agent}/${item}${suffix}`;
}

/**
 * Whether a command names an assignment that has ended. Comparing agents would not be enough, because the item may
 * have gone to the same agent again since.
 */
export function isAssignmentOutdated(assignment: number | undefined, item: ItemRecord): boolean {
  return assignment !== undefined && assignment !== item.assignment;
}
