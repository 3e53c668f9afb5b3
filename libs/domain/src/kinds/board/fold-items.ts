// The part of a board's fold that works out an item's next state.
import type { CloudEvent } from '../../core/index.js';
import type { BoardChange, BoardData } from './events.js';
import { BOARD_LIMITS, isHeld } from './state.js';
import type { Bundle, HeldItem, ItemBase, ItemRecord, UnassignedItem } from './state.js';

/** An item gets a branch from each agent that takes it, and remembers this many of those branches. */
const MAX_BRANCHES_PER_ITEM = 4;

/** An event that concerns exactly one item. */
export type ItemChange = Extract<
  BoardChange,
  { name: 'edited' | 'assigned' | 'progressed' | 'landed' | 'returned' | 'unparked' }
>;

/** An event that closes a bundle: `merged`, `split`, `rejected` or `dissolved`. */
export type BundleClosing = Extract<BoardChange, { name: Exclude<Bundle['state'], 'open'> }>;

/**
 * Copies a list of items, with `update` applied to the items that have these ids. The other items stay the very same
 * objects, because a view compares items by identity to find the rows that it must write.
 */
export function updateItems(
  items: ItemRecord[],
  itemIds: string[],
  update: (item: ItemRecord) => ItemRecord,
): ItemRecord[] {
  const updated = items.slice();
  for (const itemId of itemIds) {
    const index = items.findIndex(({ item }) => item === itemId);
    const item = items[index];
    if (item) updated[index] = withoutEmptyFields(update(item));
  }
  return updated;
}

/** Drops the fields that are false, 0 or empty, because a board's state is copied and stored whole. */
function withoutEmptyFields(item: ItemRecord): ItemRecord {
  const fields = Object.entries(item).filter(([, value]) => value);
  return Object.fromEntries(fields) as unknown as ItemRecord;
}

export function createItemRecord(data: BoardData<'added'>, event: CloudEvent): ItemRecord {
  // Only the view keeps an item's text.
  const { title, body, ...stateFields } = data;
  // An issue that keeps being reopened after its merge needs a person, like an item that keeps failing.
  const state = data.reopened >= BOARD_LIMITS.attempts ? 'parked' : 'ready';
  return withoutEmptyFields({ ...stateFields, added: event.revision, state, since: event.time });
}

export function itemAfterEvent(item: ItemRecord, { name, data }: ItemChange, event: CloudEvent): ItemRecord {
  const since = event.time;
  switch (name) {
    case 'edited':
      return { ...item, unblocker: data.unblocker ?? item.unblocker };
    case 'assigned':
      return itemAfterAssignment(item, data, event);
    case 'progressed':
      if (!isHeld(item)) return item;
      return { ...item, ...commitFieldsOf(item, data.commit), state: 'working', since };
    case 'landed':
      if (!isHeld(item)) return item;
      return { ...item, ...commitFieldsOf(item, data.commit), state: 'landed', since, landedAt: since };
    case 'returned':
      return itemAfterReturn(item, data, since);
    case 'unparked':
      return { ...baseFieldsOf(item), state: 'ready', attempts: 0, since };
  }
}

function itemAfterAssignment(item: ItemRecord, { agent, branch }: BoardData<'assigned'>, event: CloudEvent): HeldItem {
  // The new branch goes first, so that the limit drops the oldest branches. A known branch keeps its commit.
  const newestFirst = Object.entries({ [branch]: null, ...item.branches });
  const branches = Object.fromEntries(newestFirst.slice(0, MAX_BRANCHES_PER_ITEM));
  const assignment = event.revision;
  return { ...baseFieldsOf(item), state: 'assigned', agent, assignment, branch, branches, since: event.time };
}

function itemAfterReturn(item: ItemRecord, data: BoardData<'returned'>, since: string): ItemRecord {
  const withCommit = data.commit ? { ...item, ...commitFieldsOf(item, data.commit) } : item;
  const returned = returnToQueue(withCommit, data.failure, since);
  // `missing` means that the landed commit was never pushed, so the next agent can't start from that commit.
  return data.trigger === 'missing' ? { ...returned, commit: undefined } : returned;
}

export function itemAfterBundling(item: ItemRecord, bundle: number, since: string): ItemRecord {
  return item.state === 'landed' ? { ...item, state: 'bundled', bundle, due: false, since } : item;
}

export function itemAfterBundleClosed(
  item: ItemRecord,
  bundle: Bundle,
  { name, data }: BundleClosing,
  since: string,
): ItemRecord {
  if (item.state !== 'bundled') return item;
  if (name === 'merged') return { ...item, state: 'merged', group: undefined, since };
  if (name === 'rejected') return returnToQueue(item, data.failure, since);

  // The items of a split or dissolved bundle are bundled again at once.
  const group = name === 'split' ? splitGroupOf(item, bundle) : item.group;
  return { ...item, state: 'landed', bundle: undefined, due: true, group };
}

/** Names the half that an item goes to. Bundle 7 splits into `7:a` and `7:b`, and `7:a` into `7:aa` and `7:ab`. */
function splitGroupOf({ item }: ItemRecord, { bundle, items, group }: Bundle): string {
  const half = items.indexOf(item) < items.length / 2 ? 'a' : 'b';
  const parentGroup = group ?? `${bundle}:`;
  return parentGroup + half;
}

/** The fields that record a new commit on the item's current branch. */
function commitFieldsOf(item: ItemRecord, commit: string): { commit: string; branches: ItemBase['branches'] } {
  const branches = item.branch ? { ...item.branches, [item.branch]: commit } : item.branches;
  return { commit, branches };
}

/** A failure uses up one of the item's attempts. An item with no attempts left is parked, and waits for a person. */
function returnToQueue(item: ItemRecord, failure: string | undefined, since: string): UnassignedItem {
  const earlierFailures = item.attempts ?? 0;
  const attempts = failure === undefined ? earlierFailures : earlierFailures + 1;
  const state = attempts >= BOARD_LIMITS.attempts ? 'parked' : 'ready';
  return { ...baseFieldsOf(item), state, attempts, since };
}

/** The item without the fields of its assignment, its landing and its bundle. */
function baseFieldsOf(record: ItemRecord): ItemBase {
  const { item, added, since, fingerprint, unblocker, issue, reopened, attempts, branch, commit, branches } = record;
  return { item, added, since, fingerprint, unblocker, issue, reopened, attempts, branch, commit, branches };
}
