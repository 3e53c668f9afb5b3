// The part of a board's fold that keeps the stored notices. Past the limit on notices, the oldest are dropped.
import type { Notice } from './events.js';
import { BOARD_LIMITS, type BoardRecord } from './state.js';

/** Adds a notice, which replaces any earlier notice that has the same key. */
export function addNotice(notices: Notice[], notice: Notice): Notice[] {
  const others = notices.filter(({ key }) => key !== notice.key);
  return [...others, notice].slice(-BOARD_LIMITS.notices);
}

/** Adds a notice for each item that an event has parked, and drops the notices of items that are no longer parked. */
export function updateParkedNotices(before: BoardRecord, after: BoardRecord): Notice[] {
  const parkedBefore = parkedItemIdsOf(before);
  const parkedNow = parkedItemIdsOf(after);

  const notices = after.notices.filter(({ kind, item = '' }) => kind !== 'parked' || parkedNow.has(item));
  for (const item of parkedNow) {
    if (parkedBefore.has(item)) continue;
    const command = `wakeline board unpark ${after.id} --item ${item}`;
    const message = `${item} is parked after ${BOARD_LIMITS.attempts} attempts; \`${command}\` gives it more`;
    notices.push({ key: `parked-${item}`, kind: 'parked', item, message });
  }
  return notices.slice(-BOARD_LIMITS.notices);
}

function parkedItemIdsOf({ items }: BoardRecord): Set<string> {
  const parkedItems = items.filter(({ state }) => state === 'parked');
  return new Set(parkedItems.map(({ item }) => item));
}
