import type { Clone } from '../../git/clone.js';
import type { Git } from '../../git/git.js';
import { withTemporaryWorktree } from '../../git/temporary-worktrees.js';
import type { LandedItem } from '../round.js';

/** The committer's name, where git has no identity configured. */
const COMMITTER_NAME = 'wakeline';
/** How many of an item's original commits, and how many of their copies, are recorded for `wakeline why`. */
const MAX_RECORDED_COMMITS = 99;

/** Commits to put on another commit. `item` and `title` name them if they must be squashed. */
type WorkToApply = Pick<LandedItem, 'item' | 'commit' | 'title'>;

export interface BuildResult {
  head: string;
  base: string;
  /** The items that are in `head`. */
  items: LandedItem[];
  /** For each of those items, its original commits and their copies in the bundle. */
  commits: Record<string, string[]>;
  /** The items that were left out, with the files in which they conflict with the base and the items before them. */
  conflicts: Map<LandedItem, string[]>;
}

/**
 * Builds a bundle's commits: it cherry-picks the items' work onto the base, one item after another. It changes no ref.
 */
export function buildBundle(clone: Clone, items: readonly LandedItem[]): Promise<BuildResult> {
  const base = clone.baseTip;
  return withTemporaryWorktree(clone, base, async (worktree) => {
    const git = await worktree.withFallbackIdentity(COMMITTER_NAME);
    const result: BuildResult = { head: base, base, items: [], commits: {}, conflicts: new Map() };
    for (const item of items) {
      // A merge decides what the result must be. Cherry-picking alone would find more conflicts than there are.
      const { tree, conflicts } = await git.previewMerge(result.head, item.commit);
      if (conflicts.length > 0) {
        result.conflicts.set(item, conflicts);
        continue;
      }

      // With -x, each copy names the commit that it was picked from.
      const { head, originals } = await applyWork(git, result.head, item, tree, ['-x']);
      const copies = await git.readLines([
        'rev-list',
        `--max-count=${MAX_RECORDED_COMMITS}`,
        `${result.head}..${head}`,
      ]);
      result.commits[item.item] = [...new Set([item.commit, ...copies, ...originals.slice(-MAX_RECORDED_COMMITS)])];
      result.items.push(item);
      result.head = head;
    }
    return result;
  });
}

/** Puts a bundle's own commits on the current base, unless they conflict with it. It changes no ref. */
export async function rebaseBundle(
  clone: Clone,
  work: WorkToApply,
): Promise<{ head: string; base: string; conflicts: string[] }> {
  const base = clone.baseTip;
  const { tree, conflicts } = await clone.git.previewMerge(base, work.commit);
  if (conflicts.length > 0) return { head: base, base, conflicts };

  const { head } = await withTemporaryWorktree(clone, base, async (worktree) => {
    const git = await worktree.withFallbackIdentity(COMMITTER_NAME);
    // There is no -x here, since the items' commits already say where they were picked from.
    return applyWork(git, base, work, tree, []);
  });
  return { head, base, conflicts };
}

/**
 * Copies the work's commits onto `onto`, which is checked out, so that the new head has exactly `expectedTree`. If
 * cherry-picking does not give that tree, the work is squashed into one commit.
 */
async function applyWork(
  git: Git,
  onto: string,
  work: WorkToApply,
  expectedTree: string,
  cherryPickFlags: string[],
): Promise<{ head: string; originals: string[] }> {
  if ((await git.treeOf(onto)) === expectedTree) return { head: onto, originals: [] };

  // These are the work's commits, oldest first, without merges and without changes that `onto` has already.
  const listFlags = ['--reverse', '--topo-order', '--no-merges', '--cherry-pick', '--right-only'];
  const originals = await git.readLines(['rev-list', ...listFlags, `${onto}...${work.commit}`]);
  const { code } = await git.tryRun(
    ['cherry-pick', ...cherryPickFlags, '--keep-redundant-commits', '--allow-empty-message', '--stdin'],
    originals.join('\n'),
  );
  if (code === 0 && (await git.treeOf('HEAD')) === expectedTree) {
    return { head: await git.read(['rev-parse', 'HEAD']), originals };
  }

  // Part of the work is in a merge commit, such as a conflict that was resolved there, and can't be cherry-picked.
  await git.tryRun(['cherry-pick', '--quit']);
  return { head: await squashWork(git, onto, work, expectedTree), originals };
}

/**
 * Commits `tree` on `onto` as one commit by the work's first author, which credits the others. It checks that commit
 * out.
 */
async function squashWork(git: Git, onto: string, { item, commit, title }: WorkToApply, tree: string): Promise<string> {
  // Each line has the author's name, email and date, and the subject, with a NUL between them.
  const lines = await git.readLines(['log', '--reverse', '--format=%an%x00%ae%x00%aI%x00%s', `${onto}..${commit}`]);
  const originals = lines.map((line) => {
    const [name = '', email = '', date = '', subject = ''] = line.split('\0');
    return { name, email, date, subject };
  });
  const author = originals[0] ?? { name: '', email: '', date: '' };

  const trailerOf = ({ name, email }: typeof author): string => `Co-authored-by: ${name} <${email}>`;
  const coAuthorTrailers = new Set(originals.map(trailerOf));
  coAuthorTrailers.delete(trailerOf(author));
  const message = [
    `${item}: ${title.replace(/[\s\0]+/g, ' ')}`,
    originals.map(({ subject }) => `* ${subject}`).join('\n'),
    [`(cherry picked from commit ${commit})`, ...coAuthorTrailers].join('\n'),
  ].join('\n\n');

  const authorEnv = { GIT_AUTHOR_NAME: author.name, GIT_AUTHOR_EMAIL: author.email, GIT_AUTHOR_DATE: author.date };
  const head = await git.at(git.dir, authorEnv).read(['commit-tree', '-p', onto, tree], message);
  await git.read(['reset', '--quiet', '--hard', head]);
  return head;
}
