import { causeOf, CloudEvent, idOf } from '../../core/index.js';
import type { BoardChange, BoardData, Notice } from './events.js';
import { bundledItem, edited, itemAfter, itemAfterClosing, newItem, type Closing } from './fold-items.js';
import { BOARD_LIMITS, type BoardRecord, type Bundle } from './state.js';
import { countBundle, NO_TOTALS } from './totals.js';

const KEPT_HEADS = 4;
/** The events by which an item can come to be parked, or cease to be. */
const PARKING: BoardChange['name'][] = ['added', 'returned', 'rejected', 'unparked', 'removed'];

/** What was known of a bundle's old head says nothing of its new one. */
const NEW_HEAD = { waitsFor: null, waitReason: null, queued: false, replaces: null };

type Effect = Partial<BoardRecord>;

export function fold(before: BoardRecord | undefined, change: BoardChange, event: CloudEvent): BoardRecord {
  const { source, time, revision } = event;
  const stamp = { updatedAt: time, revision };
  if (change.name === 'created') {
    const empty = {
      items: [],
      bundles: [],
      notices: [],
      closed: { merged: 0, removed: 0 },
      totals: NO_TOTALS,
      lastBundle: 0,
      lastBundler: null,
      lease: null,
    };
    return { id: idOf(event), terms: change.data, ...empty, createdAt: time, ...stamp };
  }
  if (!before) throw new Error(`${source} has an event before its creation`);
  const after = { ...before, ...effect(before, change, event), ...stamp };
  return PARKING.includes(change.name) ? withParked(before, after) : after;
}

/** An item that is parked gets a notice, which goes when the item is unparked or removed. */
function withParked(before: BoardRecord, after: BoardRecord): BoardRecord {
  const parkedIn = ({ items }: BoardRecord): string[] =>
    items.filter(({ state }) => state === 'parked').map(({ item }) => item);
  const was = new Set(parkedIn(before));
  const now = new Set(parkedIn(after));
  const notices = after.notices.filter(({ kind, item = '' }) => kind !== 'parked' || now.has(item));
  for (const item of now) {
    if (was.has(item)) continue;
    const message = `${item} is parked after ${BOARD_LIMITS.attempts} attempts; \`wakeline board unpark ${after.id} --item ${item}\` gives it more`;
    notices.push({ key: `parked-${item}`, kind: 'parked', item, message });
  }
  return { ...after, notices: notices.slice(-BOARD_LIMITS.notices) };
}

function effect(board: BoardRecord, change: BoardChange, event: CloudEvent): Effect {
  const { name, data } = change;
  const { time: since } = event;
  const origin = causeOf(event);
  switch (name) {
    case 'created':
    case 'configured':
      return { terms: data };
    case 'added':
      return { items: [...board.items, newItem(data, event)] };
    case 'edited':
    case 'assigned':
    case 'progressed':
    case 'landed':
    case 'unparked':
      return { items: edited(board.items, [data.item], (item) => itemAfter(item, change, event)) };
    case 'returned': {
      const items = edited(board.items, [data.item], (item) => itemAfter(item, change, event));
      if (data.trigger !== 'abandoned') return { items };
      const message = data.failure?.slice(0, 1024) ?? '';
      return { items, ...raised(board, { key: `abandoned-${event.id}`, kind: 'abandoned', item: data.item, message }) };
    }
    case 'removed':
      return removed(board, data, since);
    case 'flushed':
      return { items: board.items.map((item) => (item.state === 'landed' ? { ...item, due: true } : item)) };
    case 'claimed':
      return { lease: { ...origin, ...data } };
    case 'resigned': {
      const fellSilent = data.trigger === 'lease_expired';
      return { lease: null, lastBundler: { worker: board.lease?.worker ?? '', until: since, fellSilent } };
    }
    case 'bundled': {
      const { commits: _, contents: __, ...built } = data;
      const { group = null } = board.items.find(({ item }) => item === data.items[0]) ?? {};
      const unset = { ...NEW_HEAD, pull: null, approved: null, earlierHeads: [], mergeCommit: null };
      return {
        items: edited(board.items, data.items, (item) => bundledItem(item, data.bundle, since)),
        bundles: [...board.bundles, { ...built, built: data.head, state: 'open', ...unset, group, origin, since }],
        lastBundle: data.bundle,
      };
    }
    case 'revised':
      return { bundles: board.bundles.map((one) => (one.bundle === data.bundle ? revisedBundle(one, data) : one)) };
    case 'approved':
      return revised(board, data.bundle, { approved: data.commit });
    case 'merged':
    case 'split':
    case 'rejected':
    case 'dissolved':
      return closed(board, change, since);
    case 'tidied':
      return {
        items: board.items.filter(({ item }) => item !== data.item),
        bundles: board.bundles.filter(({ bundle }) => bundle !== data.bundle),
      };
    case 'raised':
    case 'flagged':
      return raised(board, data);
    case 'dismissed':
      return { notices: board.notices.filter(({ key }) => key !== data.key) };
  }
}

function raised({ notices }: BoardRecord, notice: Notice): Effect {
  return { notices: [...notices.filter(({ key }) => key !== notice.key), notice].slice(-BOARD_LIMITS.notices) };
}

function revised({ bundles }: BoardRecord, id: number, change: Partial<Bundle>): Effect {
  return { bundles: bundles.map((bundle) => (bundle.bundle === id ? { ...bundle, ...change } : bundle)) };
}

/** A bundle after a revision. Its approval passes to a new head that makes the same changes as the old one. */
export function revisedBundle<Some extends Bundle>(bundle: Some, revision: BoardData<'revised'>): Some {
  const { commits: _, contents: __, waitOutput: ___, sameAs, ...fields } = revision;
  const { head, waitsFor, conflicted } = fields;
  if (!head) return { ...bundle, ...(waitsFor && { waitReason: null }), ...fields };
  const oldHeads = [...bundle.earlierHeads, bundle.head];
  const isSame = head === bundle.head || (sameAs !== undefined && oldHeads.includes(sameAs));
  return {
    ...bundle,
    ...NEW_HEAD,
    ...fields,
    built: conflicted === undefined ? bundle.built : head,
    earlierHeads: isSame ? oldHeads.slice(-KEPT_HEADS) : [],
    approved: isSame && bundle.approved === bundle.head ? head : bundle.approved,
  };
}

function closed(board: BoardRecord, closing: Closing, since: string): Effect {
  const { name, data } = closing;
  const bundle = board.bundles.find((known) => known.bundle === data.bundle);
  if (!bundle) return {};
  const merged = name === 'merged' ? board.items.filter(({ item }) => bundle.items.includes(item)) : [];
  const mergeSeconds = merged.map(
    ({ landedAt }) => Math.max(0, Date.parse(since) - Date.parse(landedAt ?? since)) / 1000,
  );
  return {
    ...revised(board, data.bundle, {
      state: name,
      waitsFor: null,
      waitReason: null,
      since,
      mergeCommit: name === 'merged' ? data.commit : null,
    }),
    items: edited(board.items, bundle.items, (item) => itemAfterClosing(item, bundle, closing, since)),
    closed: { ...board.closed, merged: board.closed.merged + merged.length },
    totals: countBundle(board.totals, name, mergeSeconds),
  };
}

/** An issue stays until its labels are off, or they would bring it in again. One that a person has taken keeps them. */
function removed(board: BoardRecord, { item: id, trigger }: BoardData<'removed'>, since: string): Effect {
  const { bundle, issue } = board.items.find(({ item }) => item === id) ?? {};
  const dissolved = bundle ? closed(board, { name: 'dissolved', data: { bundle } }, since) : {};
  const { items, bundles, totals } = { ...board, ...dissolved };
  return {
    items:
      issue && trigger !== 'taken'
        ? edited(items, [id], (item) => ({ ...item, state: 'removed', bundle: undefined, since }))
        : items.filter(({ item }) => item !== id),
    bundles,
    totals,
    closed: { ...board.closed, removed: board.closed.removed + 1 },
  };
}
