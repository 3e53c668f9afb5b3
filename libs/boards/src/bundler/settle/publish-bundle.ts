import { isBundleAmended } from '@wakeline/domain';
import { isStalePush } from '../../git/clone.js';
import { forkPointOf, hasSameChanges } from '../commits/compare-heads.js';
import { formatCodeSpan } from '../markdown.js';
import type { LandedItem, Round } from '../round.js';
import type { OpenBundle } from './open-bundle.js';

const MAX_TITLE_CHARS = 250;

/**
 * - `published`: the remote branch is at the head that the board records.
 * - `head-lost`: that head was never pushed, and was lost with the machine that built it.
 * - `branch-moved`: someone pushed to the branch since the last fetch, so the caller must look again.
 */
type PublishResult = 'published' | 'head-lost' | 'branch-moved';

/**
 * Makes a bundle's remote branch and the board's record agree: it pushes the head, or adopts what a person has pushed.
 */
export async function publishBranch(round: Round, bundle: OpenBundle): Promise<PublishResult> {
  const { clone } = round;
  const { record, archiveName } = bundle;
  const { branch, head } = record;
  const remoteTip = clone.remoteBranches.get(branch);
  if (remoteTip === head) return 'published';
  if (remoteTip && bundle.hasUnknownPush) {
    await adoptPushedCommit(round, bundle, remoteTip);
    return 'published';
  }

  // An amended head has a person's commits, and so has a permanent archive ref on the remote. Any other head can be
  // rebuilt from the items.
  const hasHead = isBundleAmended(record)
    ? await clone.ensureCommit(archiveName, head)
    : await clone.git.commitOf(head);
  if (!hasHead) return 'head-lost';

  try {
    await clone.setRemoteBranches({ [branch]: head });
    return 'published';
  } catch (error) {
    if (!isStalePush(error)) throw error;
    await clone.fetch();
    return 'branch-moved';
  }
}

/** Opens the bundle's pull request on the forge, and records its number on the board. */
export async function openPullRequest({ board, forge, report }: Round, bundle: OpenBundle): Promise<void> {
  const { bundle: number, conflicted } = bundle.record;
  const items = await bundle.listItems();
  const itemNames = items.map(({ item, issue }) => (issue ? `#${item}` : item));
  const title = `Bundle ${number}: ${itemNames.join(', ')}`.slice(0, MAX_TITLE_CHARS);
  const conflictNote = conflicted
    ? '\n\nThis conflicts with its base. Resolve that here, or close this to give the work back to the agents.'
    : '';
  const body = items.map(formatItemLine).join('\n') + conflictNote;

  // A bundler that has lost its lease learns of that here, before it opens a second pull request.
  await board.send('heartbeat', {});
  const pull = await forge.propose(bundle.proposal, { title, body });
  if (!pull) return;
  await bundle.revise({ pull });
  report(`bundle ${number} is pull request #${pull}`);
}

/** Makes a person's push the bundle's head. That commit is now what must be checked, approved and merged. */
async function adoptPushedCommit({ clone }: Round, bundle: OpenBundle, pushed: string): Promise<void> {
  // `built` is the last head that had only the items' changes.
  const { head, built, conflicted } = bundle.record;
  await clone.archive([bundle.archiveName, pushed]);

  // With `sameAs`, the approval of the old head also counts for the new head.
  const sameAs = (await hasSameChanges(clone, head, pushed)) ? head : undefined;
  // A merge of the base, or a revert of an earlier fix, adds nothing to the items' own changes. A revision that has
  // `conflicted` tells the board that the head has only those changes, and so does not count as amended.
  const hasOnlyItems = await hasSameChanges(clone, built, pushed);
  const base = await forkPointOf(clone, pushed);
  await bundle.revise({ head: pushed, base, sameAs, ...(hasOnlyItems && { conflicted }) });
}

function formatItemLine({ item, issue, title, agent }: LandedItem): string {
  const reference = issue ? `Closes #${item}` : formatCodeSpan(item);
  return `- ${reference}: ${formatCodeSpan(title)}, by ${formatCodeSpan(agent ?? '')}`;
}
