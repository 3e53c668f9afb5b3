import { messageOf } from '@wakeline/domain';
import { isForgeError } from '../../forges/forge.js';
import type { Round } from '../round.js';
import type { OpenBundle, PassResult } from './open-bundle.js';

/**
 * Merges a bundle that has passed its checks and is approved. The merge counts only once the remote or the forge shows
 * it, whatever the answer to the request was. Until then the bundle stays open.
 */
export async function mergeBundle(round: Round, bundle: OpenBundle): Promise<PassResult> {
  const { board, clone, forge } = round;
  if (!forge.tracker) {
    // With no tracker, this is plain git. A forge merges only if the branch is still at the head that was checked, but
    // plain git would pass over a fix that was pushed during the check.
    await clone.fetch();
    if (bundle.hasUnknownPush) return 'needs-another-pass';
    const isOnTopOfBase = await clone.git.contains(bundle.record.head, clone.baseTip);
    if (!isOnTopOfBase) return 'needs-another-pass';
  }

  // The board refuses this command if the lease is lost or an item was taken out of the bundle. While the bundle waits
  // for `merge` or `forge`, the board lets no item be taken out.
  await bundle.revise(bundle.record.waitsFor === 'forge' ? {} : { waitsFor: 'merge' });

  const baseTipBefore = clone.baseTip;
  const answer = await forge.merge(bundle.proposal).catch((error: unknown) => error as Error);
  if (board.options.dryRun) return 'done-for-now';
  if (answer === 'queued') {
    await bundle.revise({ queued: true });
    return waitForMergeQueue(round, bundle);
  }

  await clone.fetch();
  if (await bundle.closeIfEnded()) return 'done-for-now';
  if (clone.baseTip !== baseTipBefore) {
    await bundle.revise({ waitsFor: 'checks', waitReason: `another look, as ${clone.baseBranch} has moved` });
    return 'needs-another-pass';
  }
  return waitForMissingMerge(round, bundle, answer);
}

export function waitForMergeQueue({ clone }: Round, bundle: OpenBundle): Promise<PassResult> {
  return bundle.recordWait('forge', `the merge queue of ${clone.baseBranch}`);
}

/**
 * Records why a requested merge does not show. Any error but the forge's refusal is rethrown, as an error of the round.
 */
async function waitForMissingMerge(
  { forge }: Round,
  bundle: OpenBundle,
  mergeError: Error | undefined,
): Promise<PassResult> {
  const host = forge.tracker ? 'the forge' : 'origin';
  if (!mergeError) return bundle.recordWait('forge', `${host}, which has accepted the merge and does not show it yet`);

  await bundle.recordWait('forge', `${host}, which has not merged it: ${messageOf(mergeError)}`);
  if (!isForgeError(mergeError, 'refused')) throw mergeError;
  return 'done-for-now';
}
