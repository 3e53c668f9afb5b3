import { isBundleAmended } from '@wakeline/domain';
import type { CheckResult } from '../../forges/forge.js';
import type { Round } from '../round.js';
import type { OpenBundle, PassResult } from './open-bundle.js';
import { rebuildBundle } from './rebuild-bundle.js';

/**
 * Decides what becomes of a bundle whose checks have failed. Its items are at fault only if the base does not fail by
 * itself. If they are at fault, a bundle of several items is split in halves, and a single item goes back to the
 * agents.
 */
export async function handleFailedChecks(
  round: Round,
  bundle: OpenBundle,
  { text = 'Its checks failed' }: CheckResult,
): Promise<PassResult> {
  const { board, clone, checker, isUnblockerWaiting } = round;
  const { baseBranch } = clone;
  const { base: builtOn, head, branch, items, waitsFor, queued } = bundle.record;
  // With `rerunIf`, a cached result in that state does not count, and the local check runs again.
  const check = (commit: string, rerunIf?: CheckResult['state']): Promise<CheckResult> =>
    checker.check(commit, { rerunIf, isUnblockerWaiting });
  const hasFailed = async (commit: string, rerunIf?: CheckResult['state']): Promise<boolean> =>
    (await check(commit, rerunIf)).state === 'failed';
  // A bundle is amended if a person has pushed commits to its branch.
  const hasPushedFix = isBundleAmended(bundle.record);
  const wasWaitingForBase = waitsFor === 'base';

  // Whatever broke the bundle may also have broken the base since it passed, so the base is checked again.
  // A bundle that stays open to wait for another fix has had that second check already.
  const wasBaseRechecked = hasPushedFix && waitsFor === 'checks';
  const baseChecks = await check(clone.baseTip, wasBaseRechecked ? undefined : 'passed');
  if (baseChecks.state === 'pending') {
    return bundle.recordWait(wasWaitingForBase ? 'base' : 'checks', `the checks of ${baseBranch}`, baseChecks.text);
  }
  if (baseChecks.state === 'failed') {
    return bundle.recordWait('base', `its base, ${baseBranch}, to pass by itself`, baseChecks.text);
  }

  // The base is not failing now, but the bundle may be built on an older base that was. A forge's checks may have
  // tested the bundle on either of the two.
  const hasBaseMoved = builtOn !== clone.baseTip;
  if (hasBaseMoved && (wasWaitingForBase || (await hasFailed(builtOn)))) return rebuildBundle(round, bundle);

  // The same base may pass now because a fault of this machine, or of the forge, is gone. Then the bundle may pass too.
  if (wasWaitingForBase && !(await hasFailed(head, 'failed'))) {
    // A head that is marked `queued` is never put in the forge's merge queue again, so the mark is cleared.
    if (queued) await bundle.revise({ queued: false });
    return 'needs-another-pass';
  }

  // Halves are built from the items alone, so they would merge without the commits that a person has pushed.
  if (hasPushedFix) {
    const description = `a fix, as it fails with what was pushed to ${branch}. Push one, or revert that push`;
    return bundle.recordWait('checks', description, text);
  }

  // Many repositories check only pull requests. To wait for the base's checks there would be to wait for ever.
  const caveat = baseChecks.state === 'none' ? ` (${baseBranch} has no checks of its own, so it may be at fault)` : '';
  const [headline = '', ...outputLines] = text.split('\n');
  const failure = board.formatFailure(headline + caveat, outputLines.join('\n'));
  return bundle.closeUnlessFixed(items.length > 1 ? 'split' : 'rejected', failure);
}
