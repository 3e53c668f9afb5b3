import { WakelineError, type BoardItem } from '@wakeline/domain';
import type { Clone } from '../git/clone.js';
import type { BoardClient } from '../shared/board-client.js';

/**
 * Throws `wrong_clone` if work has landed, and neither the bundler's clone nor its remote has any commit of the board.
 * A board names no remote, so its repository is known only by its items' commits. Without this check, a bundler in a
 * clone of another repository would take all landed work for work that was never pushed.
 */
export async function checkRepository(board: BoardClient, clone: Clone): Promise<void> {
  const unmergedItems = await board.listItems({ state: ['landed', 'bundled'] });
  const [firstItem] = unmergedItems;
  if (!firstItem || (await hasAnyCommitOf(clone, unmergedItems))) return;

  // `open: false` lists the closed items as well as the open ones.
  const allItems = await board.listItems({ open: false });
  await clone.fetch();
  if (await hasAnyCommitOf(clone, allItems)) return;

  const archivedCommits = await listArchivedCommits(clone);
  if (allItems.some(({ commit }) => commit && archivedCommits.has(commit))) return;

  // The board refuses to release an item that is in a bundle.
  const verb = firstItem.state === 'landed' ? 'release' : 'remove';
  throw new WakelineError(
    'conflict',
    `Neither ${clone.git.dir} nor its origin has any commit of the board ${board.id}, so nothing is done here. ` +
      `Use a clone of the board's repository. If this is one, push the commit ${firstItem.commit} of ${firstItem.item}, ` +
      `or run \`wakeline board ${verb} ${board.id} --item ${firstItem.item}\``,
    { reason: 'wrong_clone' },
  );
}

async function hasAnyCommitOf({ git }: Clone, items: readonly BoardItem[]): Promise<boolean> {
  const commitLines = items.map(({ commit }) => (commit ? `${commit}\n` : '')).join('');
  const knownCommits = await git.read(['rev-list', '--no-walk', '--ignore-missing', '--stdin'], commitLines);
  return knownCommits !== '';
}

/** The commits of this board that the remote has under archive refs, which a fetch does not bring. */
async function listArchivedCommits(clone: Clone): Promise<Set<string | undefined>> {
  const lines = await clone.git.readLines(['ls-remote', 'origin', clone.archiveRefOf('*', '*')]);
  return new Set(lines.map((line) => line.split('\t')[0]));
}
