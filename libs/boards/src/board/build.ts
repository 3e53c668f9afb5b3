import type { BoardItem } from '@wakeline/domain';
import type { Clone } from '../git/clone.js';
import type { Git } from '../git/git.js';
import { inWorktree } from '../git/worktrees.js';

const BRANCH_CHARS = 100;
/** Of each item, for `wakeline why`. */
const KEPT_COMMITS = 99;

export type Landed = BoardItem & { commit: string };

type Work = Pick<Landed, 'item' | 'commit' | 'title'>;

export interface Built {
  head: string;
  base: string;
  /** Those that went in, and their commits. */
  items: Landed[];
  commits: Record<string, string[]>;
  /** Those that did not, with the files in which they conflict with the base and the items before them. */
  conflicts: Map<Landed, string[]>;
}

/** Puts the items' work on the base, one after another. It changes no ref. */
export function build(clone: Clone, items: readonly Landed[]): Promise<Built> {
  const { tip: base } = clone;
  return inWorktree(clone, base, async (worktree) => {
    const git = await worktree.as('wakeline');
    const built: Built = { head: base, base, items: [], commits: {}, conflicts: new Map() };
    for (const item of items) {
      // A merge says what the result must be. Picking commits alone would call more things a conflict.
      const { tree, conflicts } = await git.merge(built.head, item.commit);
      if (conflicts.length > 0) {
        built.conflicts.set(item, conflicts);
        continue;
      }
      const { head, picked } = await pick(git, built.head, item, tree, ['-x']);
      const made = await git.lines(['rev-list', `--max-count=${KEPT_COMMITS}`, `${built.head}..${head}`]);
      built.commits[item.item] = [...new Set([item.commit, ...made, ...picked.slice(-KEPT_COMMITS)])];
      built.items.push(item);
      built.head = head;
    }
    return built;
  });
}

/** Puts a bundle's own commits on the base, unless they conflict with it. It changes no ref. */
export async function rebase(clone: Clone, work: Work): Promise<{ head: string; base: string; conflicts: string[] }> {
  const { tip: base } = clone;
  const { tree, conflicts } = await clone.git.merge(base, work.commit);
  if (conflicts.length > 0) return { head: base, base, conflicts };
  // The items' commits already say where they were picked from.
  const { head } = await inWorktree(clone, base, async (git) => pick(await git.as('wakeline'), base, work, tree, []));
  return { head, base, conflicts };
}

async function pick(
  git: Git,
  onto: string,
  { item, commit, title }: Work,
  tree: string,
  flags: string[],
): Promise<{ head: string; picked: string[] }> {
  const treeOf = (name: string): Promise<string> => git.read(['rev-parse', `${name}^{tree}`]);
  if ((await treeOf(onto)) === tree) return { head: onto, picked: [] };
  const picked = await git.lines([
    'rev-list',
    '--reverse',
    '--topo-order',
    '--no-merges',
    '--cherry-pick',
    '--right-only',
    `${onto}...${commit}`,
  ]);
  const { code } = await git.attempt(
    ['cherry-pick', ...flags, '--keep-redundant-commits', '--allow-empty-message', '--stdin'],
    picked.join('\n'),
  );
  if (code === 0 && (await treeOf('HEAD')) === tree) return { head: await git.read(['rev-parse', 'HEAD']), picked };

  // Part of its work is in a merge commit, such as a conflict that it resolved. So it becomes one commit, by all its authors.
  await git.attempt(['cherry-pick', '--quit']);
  const log = await git.lines(['log', '--reverse', '--format=%an%x00%ae%x00%aI%x00%s', `${onto}..${commit}`]);
  const entries = log.map((line) => line.split('\0'));
  const [name = '', email = '', date = ''] = entries[0] ?? [];
  const others = new Set(entries.map(([name, email]) => `Co-authored-by: ${name} <${email}>`));
  others.delete(`Co-authored-by: ${name} <${email}>`);
  const subjects = entries.map(([, , , subject]) => `* ${subject}`).join('\n');
  const message = [
    `${item}: ${title.replace(/[\s\0]+/g, ' ')}`,
    subjects,
    [`(cherry picked from commit ${commit})`, ...others].join('\n'),
  ].join('\n\n');
  const author = git.at(git.dir, { GIT_AUTHOR_NAME: name, GIT_AUTHOR_EMAIL: email, GIT_AUTHOR_DATE: date });
  const head = await author.read(['commit-tree', '-p', onto, tree], message);
  await git.read(['reset', '--quiet', '--hard', head]);
  return { head, picked };
}

/** `bundle/<item>-<item>-…`, shortened if that is too long, and with a counter if it is taken. */
export function bundleBranch(items: readonly Pick<BoardItem, 'item'>[], taken: (branch: string) => boolean): string {
  const ids = items.map(({ item }) => item);
  let name = `bundle/${ids.join('-')}`;
  for (let shown = ids.length - 1; name.length > BRANCH_CHARS && shown > 0; shown--)
    name = `bundle/${ids.slice(0, shown).join('-')}-and-${ids.length - shown}-more`;
  for (let count = 1; ; count++) {
    const counted = count === 1 ? name : `${name}-${count}`;
    if (!taken(counted)) return counted;
  }
}
