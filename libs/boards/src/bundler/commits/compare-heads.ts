import type { Clone } from '../../git/clone.js';

const FULL_COMMIT_HASH = /^[\da-f]{40,64}$/;

/**
 * Whether two heads of a bundle make the same changes, each to its own base. The bundler uses this to let an approval
 * outlast a move of the base. The changes are the same if merging the earlier head into the later head's base gives
 * exactly the later head's files. Comparing patch ids would overlook changes of white space.
 */
export async function hasSameChanges(clone: Clone, earlier: string, later: string): Promise<boolean> {
  const { git } = clone;
  if (earlier === later) return true;
  if (!FULL_COMMIT_HASH.test(earlier) || !(await git.commitOf(earlier))) return false;

  const laterBase = await forkPointOf(clone, later);
  const { tree, conflicts } = await git.previewMerge(laterBase, earlier);
  return conflicts.length === 0 && tree === (await git.treeOf(later));
}

/** The commit of the base branch that a commit is built on. With no history in common, it is the base's tip. */
export async function forkPointOf({ git, baseTip }: Clone, commit: string): Promise<string> {
  return (await git.mergeBaseOf(baseTip, commit)) ?? baseTip;
}
