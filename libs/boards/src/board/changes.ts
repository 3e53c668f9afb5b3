import type { Clone } from '../git/clone.js';

/** The commit of the base that a commit is built on. */
export async function baseOf({ git, tip }: Clone, commit: string): Promise<string> {
  return (await git.attempt(['merge-base', tip, commit])).stdout.trim() || tip;
}

/**
 * Whether two heads of a bundle make the same changes, each to its own base. They do if merging the earlier head into the
 * later one's base gives exactly the later one's files. A patch id would overlook changes of white space.
 */
export async function hasSameChanges(clone: Clone, earlier: string, later: string): Promise<boolean> {
  const { git } = clone;
  if (earlier === later) return true;
  if (!/^[\da-f]{40,64}$/.test(earlier) || !(await git.commitOf(earlier))) return false;
  const { tree, conflicts } = await git.merge(await baseOf(clone, later), earlier);
  return conflicts.length === 0 && tree === (await git.read(['rev-parse', `${later}^{tree}`]));
}
