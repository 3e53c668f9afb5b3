import type { CloudEvent } from '../../core/index.js';
import type { BoardChange, BoardData } from './events.js';
import { BOARD_LIMITS, isHeld } from './state.js';
import type { Bundle, FreeItem, HeldItem, ItemBase, ItemRecord } from './state.js';

const KEPT_BRANCHES = 4;

type ItemChange = Extract<
  BoardChange,
  { name: 'edited' | 'assigned' | 'progressed' | 'landed' | 'returned' | 'unparked' }
>;
export type Closing = Extract<BoardChange, { name: Exclude<Bundle['state'], 'open'> }>;

/** The items that don't change stay the very same objects, which is how a view knows them. */
export function edited(items: ItemRecord[], ids: string[], change: (item: ItemRecord) => ItemRecord): ItemRecord[] {
  const copy = items.slice();
  for (const id of ids) {
    const index = items.findIndex(({ item }) => item === id);
    const item = items[index];
    if (item) copy[index] = withoutEmptyFields(change(item));
  }
  return copy;
}

function withoutEmptyFields(item: ItemRecord): ItemRecord {
  return Object.fromEntries(Object.entries(item).filter(([, value]) => value)) as unknown as ItemRecord;
}

export function newItem(data: BoardData<'added'>, event: CloudEvent): ItemRecord {
  const { title: _, body: __, ...given } = data;
  const state = data.reopened >= BOARD_LIMITS.attempts ? 'parked' : 'ready';
  return withoutEmptyFields({ ...given, added: event.revision, state, since: event.time });
}

/** An item after an event that names it alone. */
export function itemAfter(item: ItemRecord, { name, data }: ItemChange, event: CloudEvent): ItemRecord {
  const since = event.time;
  switch (name) {
    case 'edited':
      return { ...item, unblocker: data.unblocker ?? item.unblocker };
    case 'assigned':
      return assigned(item, data, event);
    case 'progressed':
      return isHeld(item) ? { ...item, ...atCommit(item, data.commit), state: 'working', since } : item;
    case 'landed':
      return isHeld(item) ? { ...item, ...atCommit(item, data.commit), state: 'landed', since, landedAt: since } : item;
    case 'returned': {
      const pushed = data.commit ? { ...item, ...atCommit(item, data.commit) } : item;
      const free = freed(pushed, data.failure, since);
      return data.trigger === 'missing' ? { ...free, commit: undefined } : free;
    }
    case 'unparked':
      return { ...baseOf(item), state: 'ready', attempts: 0, since };
  }
}

export function bundledItem(item: ItemRecord, bundle: number, since: string): ItemRecord {
  return item.state === 'landed' ? { ...item, state: 'bundled', bundle, due: false, since } : item;
}

/** An item after its bundle has closed. */
export function itemAfterClosing(item: ItemRecord, bundle: Bundle, { name, data }: Closing, since: string): ItemRecord {
  if (item.state !== 'bundled') return item;
  if (name === 'merged') return { ...item, state: 'merged', group: undefined, since };
  if (name === 'rejected') return freed(item, data.failure, since);
  const group = name === 'split' ? halfOf(item, bundle) : item.group;
  return { ...item, state: 'landed', bundle: undefined, due: true, group };
}

function halfOf({ item }: ItemRecord, { bundle, items, group }: Bundle): string {
  const half = items.indexOf(item) < items.length / 2 ? 'a' : 'b';
  return (group ?? `${bundle}:`) + half;
}

function assigned(item: ItemRecord, { agent, branch }: BoardData<'assigned'>, event: CloudEvent): HeldItem {
  const kept = Object.entries({ [branch]: null, ...item.branches }).slice(0, KEPT_BRANCHES);
  const branches = Object.fromEntries(kept);
  return { ...baseOf(item), state: 'assigned', agent, assignment: event.revision, branch, branches, since: event.time };
}

function atCommit(item: ItemRecord, commit: string): { commit: string; branches: ItemBase['branches'] } {
  const branches = item.branch ? { ...item.branches, [item.branch]: commit } : item.branches;
  return { commit, branches };
}

/** An item that goes back to the queue. With a failure, the item has used one of its attempts. */
function freed(item: ItemRecord, failure: string | undefined, since: string): FreeItem {
  const attempts = (item.attempts ?? 0) + Number(failure !== undefined);
  const state = attempts >= BOARD_LIMITS.attempts ? 'parked' : 'ready';
  return { ...baseOf(item), state, attempts, since };
}

function baseOf(record: ItemRecord): ItemBase {
  const { item, added, since, fingerprint, unblocker, issue, reopened, attempts, branch, commit, branches } = record;
  return { item, added, since, fingerprint, unblocker, issue, reopened, attempts, branch, commit, branches };
}
