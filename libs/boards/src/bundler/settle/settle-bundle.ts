import type { BoardBundle } from '@wakeline/domain';
import type { CheckResult, QueueStatus } from '../../forges/forge.js';
import { hasSameChanges } from '../commits/compare-heads.js';
import type { Round } from '../round.js';
import { handleFailedChecks } from './failed-checks.js';
import { mergeBundle, waitForMergeQueue } from './merge-bundle.js';
import { OpenBundle, type PassResult } from './open-bundle.js';
import { openPullRequest, publishBranch } from './publish-bundle.js';
import { rebuildBundle } from './rebuild-bundle.js';

/** Each pass but the last ends with a new head or a new base. */
const MAX_PASSES = 6;

/**
 * Takes one open bundle as far toward its merge as it can go for now: it pushes the branch, opens the pull request,
 * checks the head, looks for approval, and merges. Where the bundle must wait, the board records what for. This can be
 * interrupted after any call, and begun again.
 */
export async function settleBundle(round: Round, record: BoardBundle): Promise<void> {
  const bundle = new OpenBundle(round, record);
  for (let passes = 0; passes < MAX_PASSES; passes++) {
    const result = await runPass(round, bundle);
    if (result === 'done-for-now') return;
  }
}

async function runPass(round: Round, bundle: OpenBundle): Promise<PassResult> {
  const { forge } = round;
  if (await bundle.closeIfEnded()) return 'done-for-now';

  const publishResult = await publishBranch(round, bundle);
  if (publishResult === 'head-lost') return rebuildBundle(round, bundle);
  if (publishResult === 'branch-moved') return 'needs-another-pass';

  const { head, conflicted, queued } = bundle.record;
  const queueStatus = queued ? await forge.queueStatus?.(bundle.proposal) : undefined;
  if (queueStatus?.state === 'queued') return waitForMergeQueue(round, bundle);

  // A bundle that is marked `conflicted` was built with its conflict, so rebuilding it would not help.
  const isMergeable = await fitsOnBase(round, head);
  if (!isMergeable && !conflicted) return rebuildBundle(round, bundle);
  if (forge.tracker && !bundle.record.pull) await openPullRequest(round, bundle);
  if (!isMergeable) {
    const description = 'a person to resolve its conflict, or to close it and so give it back to the agents';
    return bundle.recordWait('conflict', description);
  }

  if (queueStatus) return handleQueueExit(round, bundle, queueStatus);
  return mergeIfReady(round, bundle);
}

/** Whether a head can be merged into the base as the base is now. */
async function fitsOnBase({ clone, forge }: Round, head: string): Promise<boolean> {
  // Plain git, which has no tracker, merges by a fast-forward. So only a head on top of the base can be both checked
  // and merged.
  if (!forge.tracker) return clone.git.contains(head, clone.baseTip);
  const { conflicts } = await clone.git.previewMerge(clone.baseTip, head);
  return conflicts.length === 0;
}

/** Merges the bundle if its checks pass and it is approved. */
async function mergeIfReady(round: Round, bundle: OpenBundle): Promise<PassResult> {
  const { clone, forge, checker, isUnblockerWaiting } = round;
  const { head } = bundle.record;
  const checks = await checker.check(head, { isUnblockerWaiting });
  if (checks.state === 'failed') return handleFailedChecks(round, bundle, checks);
  if (checks.state !== 'passed') return bundle.recordWait('checks', describeAwaitedChecks(round, checks));

  const isApproved = await forge.isApproved(bundle.proposal, (commit) => hasSameChanges(clone, commit, head));
  if (isApproved) return mergeBundle(round, bundle);

  const awaitedApproval = forge.tracker
    ? 'approval of its changes, with no request for others'
    : `\`wakeline board approve ${clone.boardId} --bundle ${bundle.record.bundle}\``;
  return bundle.recordWait('approval', awaitedApproval);
}

function describeAwaitedChecks({ forge }: Round, { state, text }: CheckResult): string {
  if (!forge.tracker) return 'a check, which `wakeline bundle` makes only with --check';
  if (state === 'none') return 'its checks, of which none has reported';
  return text ? `its checks: ${text}` : 'its checks';
}

/**
 * Handles a pull request that has left the forge's merge queue unmerged. The bundler does not enqueue the same head
 * again, since that would overrule a person who took it out.
 */
function handleQueueExit(
  round: Round,
  bundle: OpenBundle,
  status: Exclude<QueueStatus, { state: 'queued' }>,
): Promise<PassResult> {
  if (status.state === 'failed') return handleFailedChecks(round, bundle, status);
  const advice = 'Put it back, push to it, or close it';
  return bundle.recordWait('forge', `a person, as it was taken out of the merge queue (${status.reason}). ${advice}`);
}
