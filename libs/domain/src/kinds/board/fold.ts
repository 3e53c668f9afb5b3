import { causeOf, idOf, type CloudEvent } from '../../core/index.js';
import type { BoardChange, BoardData, BoardSettings, Notice } from './events.js';
import { foldApproved, foldBundleClosed, foldBundled, foldRevised } from './fold-bundles.js';
import { createItemRecord, itemAfterEvent, updateItems, type ItemChange } from './fold-items.js';
import { addNotice, updateParkedNotices } from './fold-notices.js';
import type { BoardRecord, BoardUpdate } from './state.js';
import { ZERO_TOTALS } from './totals.js';

export { revisedBundle } from './fold-bundles.js';

const MAX_ABANDONED_NOTICE_CHARS = 1024;

/** Only these events can park an item, or end its being parked. */
const EVENTS_THAT_AFFECT_PARKING: BoardChange['name'][] = ['added', 'returned', 'rejected', 'unparked', 'removed'];

/** Gives a board's next state from its state and one event. A board is one git repository's queue of work. */
export function fold(before: BoardRecord | undefined, change: BoardChange, event: CloudEvent): BoardRecord {
  if (change.name === 'created') return createBoardRecord(change.data, event);
  if (!before) throw new Error(`${event.source} has an event before its creation`);

  const after = { ...before, ...updateFor(before, change, event), updatedAt: event.time, revision: event.revision };
  if (!EVENTS_THAT_AFFECT_PARKING.includes(change.name)) return after;
  return { ...after, notices: updateParkedNotices(before, after) };
}

function createBoardRecord(settings: BoardSettings, event: CloudEvent): BoardRecord {
  return {
    id: idOf(event),
    terms: settings,
    items: [],
    bundles: [],
    notices: [],
    closed: { merged: 0, removed: 0 },
    totals: ZERO_TOTALS,
    lastBundle: 0,
    lastBundler: null,
    lease: null,
    createdAt: event.time,
    updatedAt: event.time,
    revision: event.revision,
  };
}

function updateFor(board: BoardRecord, change: BoardChange, event: CloudEvent): BoardUpdate {
  const { name, data } = change;
  switch (name) {
    case 'created':
    case 'configured':
      return { terms: data };

    case 'added':
      return { items: [...board.items, createItemRecord(data, event)] };
    case 'edited':
    case 'assigned':
    case 'progressed':
    case 'landed':
    case 'unparked':
      return foldItemChange(board, change, event);
    case 'returned':
      return { ...foldItemChange(board, change, event), notices: noticesAfterReturn(board, data, event) };
    case 'removed':
      return foldRemoved(board, data, event.time);
    case 'flushed':
      return { items: board.items.map((item) => (item.state === 'landed' ? { ...item, due: true } : item)) };

    case 'claimed':
      return { lease: { ...causeOf(event), ...data } };
    case 'resigned':
      return foldResigned(board, data, event.time);

    case 'bundled':
      return foldBundled(board, data, event);
    case 'revised':
      return foldRevised(board, data);
    case 'approved':
      return foldApproved(board, data);
    case 'merged':
    case 'split':
    case 'rejected':
    case 'dissolved':
      return foldBundleClosed(board, change, event.time);
    case 'tidied':
      return {
        items: board.items.filter(({ item }) => item !== data.item),
        bundles: board.bundles.filter(({ bundle }) => bundle !== data.bundle),
      };

    case 'raised':
    case 'flagged':
      return { notices: addNotice(board.notices, data) };
    case 'dismissed':
      return { notices: board.notices.filter(({ key }) => key !== data.key) };
  }
}

function foldItemChange(board: BoardRecord, change: ItemChange, event: CloudEvent): BoardUpdate {
  return { items: updateItems(board.items, [change.data.item], (item) => itemAfterEvent(item, change, event)) };
}

/** An item that comes back because its agent abandoned it gets a notice. */
function noticesAfterReturn({ notices }: BoardRecord, data: BoardData<'returned'>, event: CloudEvent): Notice[] {
  if (data.trigger !== 'abandoned') return notices;
  const message = data.failure?.slice(0, MAX_ABANDONED_NOTICE_CHARS) ?? '';
  return addNotice(notices, { key: `abandoned-${event.id}`, kind: 'abandoned', item: data.item, message });
}

function foldRemoved(board: BoardRecord, { item: itemId, trigger }: BoardData<'removed'>, since: string): BoardUpdate {
  const { bundle, issue: isIssue } = board.items.find(({ item }) => item === itemId) ?? {};

  // The item's bundle is dissolved, so that the other items are bundled again without it.
  const dissolution = bundle ? foldBundleClosed(board, { name: 'dissolved', data: { bundle } }, since) : {};
  const { items, bundles, totals } = { ...board, ...dissolution };

  // A forge's issue stays in the state until the bundler has taken its labels off, or the labels would bring the issue
  // in again. An issue that a person has taken keeps its labels, so it can go at once.
  const hasLabelsToRemove = isIssue && trigger !== 'taken';
  const itemsAfter = hasLabelsToRemove
    ? updateItems(items, [itemId], (item) => ({ ...item, state: 'removed', bundle: undefined, since }))
    : items.filter(({ item }) => item !== itemId);

  return { items: itemsAfter, bundles, totals, closed: { ...board.closed, removed: board.closed.removed + 1 } };
}

function foldResigned(board: BoardRecord, { trigger }: BoardData<'resigned'>, time: string): BoardUpdate {
  const worker = board.lease?.worker ?? '';
  return { lease: null, lastBundler: { worker, until: time, fellSilent: trigger === 'lease_expired' } };
}
