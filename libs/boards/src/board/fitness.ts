import { WakelineError, type BoardItem } from '@wakeline/domain';
import type { Clone } from '../git/clone.js';
import type { Board } from './board.js';

const BUNDLES = 'bundle';

/**
 * A board names no remote, so its repository is known by its items' commits. Without this, work that was pushed to
 * another repository would look like work that was never pushed.
 */
export async function checkRepository(board: Board, clone: Clone): Promise<void> {
  const awaited = await board.items({ state: ['landed', 'bundled'] });
  const [first] = awaited;
  if (!first || (await hasAny(clone, awaited))) return;
  const all = await board.items({ open: false });
  await clone.fetch();
  if (await hasAny(clone, all)) return;
  const archived = await clone.git.read(['ls-remote', 'origin', clone.archiveRef('*', '*')]);
  const commits = new Set(archived.split('\n').map((line) => line.split('\t')[0]));
  if (all.some(({ commit }) => commit && commits.has(commit))) return;
  const undo = first.state === 'landed' ? 'release' : 'remove';
  throw new WakelineError(
    'conflict',
    `Neither ${clone.git.dir} nor its origin has any commit of the board ${board.id}, so nothing is done here. ` +
      `Use a clone of the board's repository. If this is one, push the commit ${first.commit} of ${first.item}, ` +
      `or run \`wakeline board ${undo} ${board.id} --item ${first.item}\``,
    { reason: 'wrong_clone' },
  );
}

async function hasAny({ git }: Clone, items: readonly BoardItem[]): Promise<boolean> {
  const commits = items.map(({ commit }) => (commit ? `${commit}\n` : '')).join('');
  return (await git.read(['rev-list', '--no-walk', '--ignore-missing', '--stdin'], commits)) !== '';
}

/** Refuses a name whose branches could never be pushed. */
export function checkAgentName(clone: Clone, agent: string): void {
  if (agent === BUNDLES) throw clash(`The branches ${BUNDLES}/… are the bundler's. Give the agent another name`);
  if (clone.branches.has(agent)) throw agentClash('origin', agent);
}

export function agentClash(place: string, agent: string): WakelineError {
  return clash(`${place} has a branch ${agent}, so git can't make ${agent}/<item>. Give the agent another name`);
}

export function checkBundleName(clone: Clone): void {
  if (clone.branches.has(BUNDLES))
    throw clash(`origin has a branch ${BUNDLES}, so git can't make ${BUNDLES}/<items>. Rename that branch`);
}

function clash(detail: string): WakelineError {
  return new WakelineError('conflict', detail, { reason: 'name_clash' });
}
