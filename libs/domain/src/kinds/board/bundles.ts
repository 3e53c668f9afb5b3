import type { z } from 'zod';
import { emit, refuse, unchanged, type Context, type Decision, type Refusal } from '../../core/index.js';
import { WORKERS_HELD } from '../system/facts.js';
import type { BoardChange } from './events.js';
import type { Approve, Claim, Close, Dismiss, MakeBundle, Raise, Recall, Reject, Revise, Tidy } from './inputs.js';
import { isOutdated, openItem } from './items.js';
import { isClosed, isHeld, type BoardRecord, type Bundle } from './state.js';

type Outcome = Decision<BoardChange>;
type Input<S extends z.ZodType> = Omit<z.output<S>, 'lease'>;

export function claim(
  { id, lease }: BoardRecord,
  input: Input<typeof Claim>,
  { via, facts }: Context<{ workersHeld: boolean }>,
): Outcome {
  if (facts.workersHeld) return WORKERS_HELD;
  if (lease)
    return refuse(
      'lease_held',
      `${lease.worker} bundles ${id}, until it stops or is silent for ${lease.ttlMs / 1000} s`,
    );
  return emit({ name: 'claimed', data: { ...input, via } });
}

export function flush({ items }: BoardRecord): Outcome {
  return items.some(({ state, due }) => state === 'landed' && !due) ? emit({ name: 'flushed', data: {} }) : unchanged;
}

export function bundle(board: BoardRecord, { items, ...built }: Input<typeof MakeBundle>): Outcome {
  const ids = [...new Set(items.map(({ item }) => item))];
  const moved = items.find(({ item, commit }) => {
    const known = openItem(board, item);
    return known?.state !== 'landed' || known.commit !== commit;
  });
  if (moved) return refuse('not_landed', `${moved.item} is not landed at ${moved.commit}`);
  if (board.bundles.some(({ branch }) => branch === built.branch))
    return refuse('branch_taken', `Another bundle has ${built.branch}`);
  return emit({ name: 'bundled', data: { bundle: board.lastBundle + 1, ...built, items: ids } });
}

export function revise(board: BoardRecord, data: Input<typeof Revise>): Outcome {
  const open = openBundle(board, data.bundle);
  if (!open) return notOpen(board, data.bundle);
  if (data.waitsFor === 'merge' && board.terms.forge === 'git' && !isApproved(board.terms, open))
    return refuse('not_approved', `Bundle ${open.bundle} is not approved at ${open.head}`);
  const { commits: _, sameAs: __, contents: ___, waitOutput: ____, ...fields } = data;
  const expected = data.waitsFor ? { waitReason: null, ...fields } : fields;
  const same = Object.entries(expected).every(([field, value]) => open[field as keyof Bundle] === value);
  return same ? unchanged : emit({ name: 'revised', data }, open.origin);
}

/** On plain git. A forge has its own reviews. */
export function isApproved(
  { approval }: Pick<BoardRecord['terms'], 'approval'>,
  { approved, head }: Pick<Bundle, 'approved' | 'head'>,
): boolean {
  return approval === 'automatic' || approved === head;
}

export function approve(board: BoardRecord, input: Input<typeof Approve>): Outcome {
  const open = reviewedBundle(board, input, 'approve');
  if ('outcome' in open) return open;
  return open.approved === open.head
    ? unchanged
    : emit({ name: 'approved', data: { bundle: open.bundle, commit: open.head } }, open.origin);
}

/** Its items go back to the agents, and each has used one of its attempts. */
export function reject(board: BoardRecord, { note, ...input }: Input<typeof Reject>): Outcome {
  const open = reviewedBundle(board, input, 'close');
  if ('outcome' in open) return open;
  const { bundle, waitsFor, origin } = open;
  // In either wait the bundler may be pushing the merge at this moment.
  if (board.lease && (waitsFor === 'merge' || waitsFor === 'forge'))
    return refuse('merging', `Bundle ${bundle} is being merged`);
  const failure = `A person rejected bundle ${bundle}${note ? `: ${note}` : ''}`;
  return emit({ name: 'rejected', data: { bundle, failure } }, origin);
}

/** The open bundle that a person has reviewed. `onForge` is what to do with a pull request instead. */
function reviewedBundle(board: BoardRecord, input: Input<typeof Approve>, onForge: string): Bundle | Refusal {
  const { id, terms } = board;
  if (terms.forge !== 'git') return refuse('on_forge', `${id} is on ${terms.forge}; ${onForge} the pull request there`);
  const all = board.bundles.filter(({ state, bundle }) => state === 'open' && (input.bundle ?? bundle) === bundle);
  const [open, other] = all;
  if (!open) return notOpen(board, input.bundle);
  if (other) {
    const numbers = all.slice(0, 20).map(({ bundle }) => bundle);
    return refuse('which_bundle', `bundle must be one of ${numbers.join(', ')}`, 'validation');
  }
  if (![open.head, ...open.earlierHeads].some((head) => head.startsWith(input.commit ?? '')))
    return refuse('other_commit', `Bundle ${open.bundle} has changed, and is at ${open.head}`);
  return open;
}

export function close(board: BoardRecord, { bundle, outcome, commit, failure = '' }: Input<typeof Close>): Outcome {
  const open = openBundle(board, bundle);
  if (!open) return unchanged;
  if (outcome === 'split' && open.items.length < 2)
    return refuse('one_item', `Bundle ${bundle} has one item, and can't be split`);
  if (outcome === 'merged') return emit({ name: outcome, data: { bundle, commit: commit ?? open.head } }, open.origin);
  return emit(
    outcome === 'dissolved' ? { name: outcome, data: { bundle } } : { name: outcome, data: { bundle, failure } },
    open.origin,
  );
}

/** How long a failed agent has to come back to its item. */
export function stuckAfterMs({ abandonAfterMs }: { abandonAfterMs: number }): number {
  return Math.min(300_000, abandonAfterMs / 10);
}

/** The bundler reads a view, which may be behind, so what it claims is checked again here. */
export function recall(board: BoardRecord, { assignment, ...data }: Input<typeof Recall>, { nowMs }: Context): Outcome {
  const item = openItem(board, data.item);
  if (!item || isOutdated(assignment, item)) return unchanged;
  const limitMs = { abandoned: board.terms.abandonAfterMs, stuck: stuckAfterMs(board.terms) }[data.trigger as string];
  const due =
    limitMs === undefined ? item.state === 'landed' : isHeld(item) && nowMs - Date.parse(item.since) >= limitMs;
  return due ? emit({ name: 'returned', data }) : unchanged;
}

export function tidy({ items, bundles }: BoardRecord, input: Input<typeof Tidy>): Outcome {
  const { item } = items.find((known) => known.item === input.item && isClosed(known)) ?? {};
  const { bundle } = bundles.find((known) => known.bundle === input.bundle && known.state !== 'open') ?? {};
  return item || bundle ? emit({ name: 'tidied', data: { item, bundle } }) : unchanged;
}

/** A notice takes the place of an earlier one with its key. */
export function raise({ notices }: BoardRecord, { key, kind, message }: Input<typeof Raise>): Outcome {
  if (notices.some((notice) => notice.key === key && notice.message === message)) return unchanged;
  if (kind === 'fault' || kind === 'unmerged') return emit({ name: 'flagged', data: { key, kind, message } });
  return emit({ name: 'raised', data: { key, kind, message } });
}

export function dismiss({ notices }: BoardRecord, data: Input<typeof Dismiss>): Outcome {
  return notices.some(({ key }) => key === data.key) ? emit({ name: 'dismissed', data }) : unchanged;
}

function openBundle({ bundles }: BoardRecord, id: number): Bundle | undefined {
  return bundles.find(({ bundle, state }) => bundle === id && state === 'open');
}

function notOpen({ id }: BoardRecord, bundle: number | undefined): Refusal {
  return refuse('not_open', `${id} has no open bundle${bundle ? ` ${bundle}` : ''}`);
}
