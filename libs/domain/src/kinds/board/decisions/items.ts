// The decisions that maintain a board's queue of work: adding, editing, removing and unparking items.
import { emit, refuse, unchanged, type Context } from '../../../core/index.js';
import type { BoardDecision } from '../events.js';
import type { AddItemInput, EditItemInput, RemoveItemInput, UnparkItemInput } from '../inputs.js';
import { findOpenItem, refuseNoOpenItem } from '../items.js';
import { BOARD_LIMITS, isClosed, type BoardRecord } from '../state.js';

const FINGERPRINT_CHARS = 12;

/** The state has no item's text, so a duplicate `add` is recognised by a fingerprint of its input. */
export function addItem(
  board: BoardRecord,
  input: AddItemInput,
  { facts }: Context<{ inputHash: string }>,
): BoardDecision {
  const fingerprint = facts.inputHash.slice(0, FINGERPRINT_CHARS);

  const existing = board.items.find(({ item }) => item === input.item);
  if (existing && isClosed(existing)) {
    const detail = `${input.item} is ${existing.state}, and can be added again once the bundler has tidied it`;
    return refuse('not_tidied', detail);
  }
  if (existing?.fingerprint === fingerprint) return unchanged;
  if (existing) return refuse('exists', `${board.id} has another item ${input.item}; \`board edit\` changes it`);

  if (board.items.length >= BOARD_LIMITS.openItems) {
    return refuse('board_full', `${board.id} has ${BOARD_LIMITS.openItems} open items, which is the limit`);
  }
  return emit({ name: 'added', data: { ...input, fingerprint } });
}

export function editItem(board: BoardRecord, input: EditItemInput): BoardDecision {
  const item = findOpenItem(board, input.item);
  if (!item) return refuseNoOpenItem(board, input.item);

  // The state has no title or body to compare with, so any given text counts as a change.
  const hasText = input.title !== undefined || input.body !== undefined;
  const isUnblockerChanged = input.unblocker !== undefined && input.unblocker !== Boolean(item.unblocker);
  return hasText || isUnblockerChanged ? emit({ name: 'edited', data: input }) : unchanged;
}

export function removeItem(board: BoardRecord, input: RemoveItemInput): BoardDecision {
  const item = findOpenItem(board, input.item);
  if (!item) return refuseNoOpenItem(board, input.item);

  // The bundler, which holds the board's lease, may be pushing the item's merge at this moment.
  const isBeingMerged = board.bundles.some(({ bundle, waitsFor }) => bundle === item.bundle && waitsFor === 'merge');
  if (board.lease && isBeingMerged) return refuse('merging', `${input.item} is being merged`);

  return emit({ name: 'removed', data: input });
}

/** An item is parked once it has used up its attempts. Unparking makes the item ready, with all its attempts again. */
export function unparkItem(board: BoardRecord, input: UnparkItemInput): BoardDecision {
  const item = findOpenItem(board, input.item);
  if (!item) return refuseNoOpenItem(board, input.item);
  return item.state === 'parked' ? emit({ name: 'unparked', data: input }) : unchanged;
}
