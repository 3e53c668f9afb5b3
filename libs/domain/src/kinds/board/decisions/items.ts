// The decisions that maintain a board's queue of work: adding, editing, removing and unparking items.
import { emit, refuse, unchanged, type DecisionContext } from '../../../core/index.js';
import type { BoardDecision } from '../events.js';
import type { AddItemInput, EditItemInput, RemoveItemInput, UnparkItemInput } from '../inputs.js';
import { findOpenItem, refuseNoOpenItem } from '../items.js';
import { BOARD_LIMITS, isItemClosed, mayBeMerging, type BoardRecord } from '../state.js';

const FINGERPRINT_CHARS = 12;

/** The state has no item's text, so a duplicate `add` is recognised by a fingerprint of its input. */
export function addItem(
  board: BoardRecord,
  input: AddItemInput,
  { facts }: DecisionContext<{ inputHash: string }>,
): BoardDecision {
  const fingerprint = facts.inputHash.slice(0, FINGERPRINT_CHARS);

  const existing = board.items.find(({ item }) => item === input.item);
  if (existing && isItemClosed(existing)) {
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

  const bundle = board.bundles.find(({ bundle }) => bundle === item.bundle);
  // The bundler removes an item between two tries of a merge, so its own removal can't cross the push.
  const isBetweenTries = input.trigger !== 'operator' && bundle?.waitsFor === 'forge';
  if (bundle && mayBeMerging(board, bundle) && !isBetweenTries) {
    const advice = 'If the merge is stuck, close its pull request, or stop the bundler';
    return refuse('merging', `${input.item} is being merged. ${advice}`);
  }

  return emit({ name: 'removed', data: input });
}

/** An item is parked once it has used up its attempts. Unparking makes the item ready, with all its attempts again. */
export function unparkItem(board: BoardRecord, input: UnparkItemInput): BoardDecision {
  const item = findOpenItem(board, input.item);
  if (!item) return refuseNoOpenItem(board, input.item);
  return item.state === 'parked' ? emit({ name: 'unparked', data: input }) : unchanged;
}
