import { isAmended, messageOf, type BoardBundle, type WaitsFor } from '@wakeline/domain';
import { ForgeError, type Checks, type QueueStanding } from '../forges/forge.js';
import { isStale } from '../git/clone.js';
import { baseOf, hasSameChanges } from './changes.js';
import { OpenBundle } from './open-bundle.js';
import { remake } from './remake.js';
import { literal, type Round } from './round.js';

/** Each pass but the last ends in a new head or a new base. */
const MAX_PASSES = 6;
const TITLE_CHARS = 250;

/**
 * Takes one bundle as far as it can go for now. It can be cut short after any call, and begun again.
 * Unless its comment says otherwise, a method that returns a boolean returns true when the bundle needs another pass.
 */
export class Settling {
  private readonly bundle: OpenBundle;

  constructor(
    private readonly round: Round,
    record: BoardBundle,
  ) {
    this.bundle = new OpenBundle(round, record);
  }

  async run(): Promise<void> {
    for (let passes = 0; passes < MAX_PASSES; passes++) {
      if (!(await this.pass())) return;
    }
  }

  private async pass(): Promise<boolean> {
    const { round, bundle } = this;
    const { clone, forge } = round;
    if (await this.hasEnded()) return false;
    const published = await this.publish();
    if (published === 'head-lost') return remake(round, bundle);
    if (published === 'branch-moved') return true;

    const { head, conflicted, queued } = bundle.record;
    const queue = queued ? await forge.queueStanding?.(bundle.proposal) : undefined;
    if (queue?.state === 'queued') return this.waitForQueue();
    // With no forge to merge it, only a bundle that is on top of the base can be both checked and merged.
    const isBehind = forge.tracker
      ? (await clone.git.merge(clone.tip, head)).conflicts.length > 0
      : !(await clone.git.contains(head, clone.tip));
    if (isBehind && !conflicted) return remake(round, bundle);
    if (forge.tracker && !bundle.record.pull) await this.propose();
    if (isBehind)
      return this.wait(
        'conflict',
        'a person to resolve its conflict, or to close it and so give it back to the agents',
      );
    if (queue) return this.leftQueue(queue);

    const checks = await this.checks(head);
    if (checks.state === 'failed') return this.blame(checks);
    if (checks.state !== 'passed') return this.wait('checks', this.awaitedChecks(checks));
    if (await forge.isApproved(bundle.proposal, (approved) => hasSameChanges(clone, approved, head)))
      return this.merge();
    const command = `\`wakeline board approve ${clone.board} --bundle ${bundle.record.bundle}\``;
    return this.wait('approval', forge.tracker ? 'approval of its changes, with no request for others' : command);
  }

  private checks(commit: string, distrust?: Checks['state']): Promise<Checks> {
    return this.round.checker.checks(commit, { distrust, isPreempted: this.round.isPreempted });
  }

  private awaitedChecks({ state, text }: Checks): string {
    if (!this.round.forge.tracker) return 'a check, which `wakeline bundle` makes only with --check';
    if (state === 'none') return 'its checks, of which none has reported';
    return text ? `its checks: ${text}` : 'its checks';
  }

  /** Whether it has ended: by our own merge before a crash, or by a person's hand. */
  private async hasEnded(): Promise<boolean> {
    const { bundle } = this;
    const { clone, forge } = this.round;
    const pull = bundle.record.pull ?? (await forge.find(bundle.proposal));
    if (pull && !bundle.record.pull) await bundle.revise({ pull });
    const standing = pull ? await forge.standing(bundle.proposal) : undefined;
    if (standing?.state === 'merged') await bundle.close('merged', { commit: standing.commit });
    else if (await clone.git.contains(clone.tip, bundle.record.head)) await bundle.close('merged');
    else if (standing?.state === 'closed')
      await bundle.close('rejected', { failure: `Its pull request, #${pull}, was closed without a merge` });
    else return false;
    return true;
  }

  /** Makes the branch and the record agree. A head that was never pushed is lost with the machine that made it. */
  private async publish(): Promise<'published' | 'head-lost' | 'branch-moved'> {
    const { clone } = this.round;
    const { record, archiveName } = this.bundle;
    const { branch, head, replaces } = record;
    const remote = clone.branches.get(branch);
    if (remote === head) return 'published';
    if (remote && remote !== replaces) {
      await this.adopt(remote);
      return 'published';
    }
    const isHere = isAmended(record) ? await clone.obtain(archiveName, head) : await clone.git.commitOf(head);
    if (!isHere) return 'head-lost';
    try {
      await clone.setBranches({ [branch]: head });
      return 'published';
    } catch (error) {
      if (!isStale(error)) throw error;
      await clone.fetch();
      return 'branch-moved';
    }
  }

  /** A person has pushed to the branch. That commit is what must be checked, approved and merged. */
  private async adopt(pushed: string): Promise<void> {
    const { bundle } = this;
    const { clone } = this.round;
    const { head, built, conflicted } = bundle.record;
    await clone.archive([bundle.archiveName, pushed]);
    const sameAs = (await hasSameChanges(clone, head, pushed)) ? head : undefined;
    // A merge of the base, or a revert of an earlier fix, adds nothing to the items.
    const hasOnlyItems = await hasSameChanges(clone, built, pushed);
    await bundle.revise({
      head: pushed,
      base: await baseOf(clone, pushed),
      sameAs,
      ...(hasOnlyItems && { conflicted }),
    });
  }

  private async propose(): Promise<void> {
    const { board, forge, say } = this.round;
    const { bundle: number, conflicted } = this.bundle.record;
    const items = await this.bundle.items();
    const lines = items.map(
      ({ item, issue, title, agent }) =>
        `- ${issue ? `Closes #${item}` : literal(item)}: ${literal(title)}, by ${literal(agent ?? '')}`,
    );
    const note = conflicted
      ? '\n\nThis conflicts with its base. Resolve that here, or close this to give the work back to the agents.'
      : '';
    const names = items.map(({ item, issue }) => (issue ? `#${item}` : item));
    const title = `Bundle ${number}: ${names.join(', ')}`.slice(0, TITLE_CHARS);
    // A bundler that has lost its lease learns of it here, before it opens a second one.
    await board.send('heartbeat', {});
    const pull = await forge.propose(this.bundle.proposal, { title, body: lines.join('\n') + note });
    if (!pull) return;
    await this.bundle.revise({ pull });
    say(`bundle ${number} is pull request #${pull}`);
  }

  /** Work is at fault only if the base alone does not fail. A forge's checks may have tested it on either base. */
  private async blame({ text = 'Its checks failed' }: Checks): Promise<boolean> {
    const { round, bundle } = this;
    const { board, clone } = round;
    const { base, head, branch, items, waitsFor, queued } = bundle.record;
    // Whatever broke the bundle may also have broken the base since it passed, so the base is checked again.
    // A bundle that stays open to wait for a fix has had that check already.
    const wasBlamed = isAmended(bundle.record) && waitsFor === 'checks';
    const ofBase = await this.checks(clone.tip, wasBlamed ? undefined : 'passed');
    if (ofBase.state === 'pending')
      return this.wait(waitsFor === 'base' ? 'base' : 'checks', `the checks of ${clone.base}`, ofBase.text);
    if (ofBase.state === 'failed') return this.wait('base', `its base, ${clone.base}, to pass by itself`, ofBase.text);
    if (base !== clone.tip && (waitsFor === 'base' || (await this.checks(base)).state === 'failed'))
      return remake(round, bundle);
    // The base may pass now because a fault of this machine, or of the forge's, is gone.
    if (waitsFor === 'base' && (await this.checks(head, 'failed')).state !== 'failed') {
      if (queued) await bundle.revise({ queued: false });
      return true;
    }
    // Its halves would be made of the items alone, and would merge without the person's commits.
    if (isAmended(bundle.record))
      return this.wait(
        'checks',
        `a fix, as it fails with what was pushed to ${branch}. Push one, or revert that push`,
        text,
      );
    const [headline = '', ...rest] = text.split('\n');
    // Many repositories check only pull requests. To wait for the base's checks there would be to wait for ever.
    const doubt = ofBase.state === 'none' ? ` (${clone.base} has no checks of its own, so it may be at fault)` : '';
    return bundle.giveUp(items.length > 1 ? 'split' : 'rejected', board.failure(headline + doubt, rest.join('\n')));
  }

  private async merge(): Promise<boolean> {
    const { bundle } = this;
    const { board, clone, forge } = this.round;
    // A forge merges only the head that it is told. Plain git would pass over a fix that was pushed during the check.
    if (!forge.tracker && (await bundle.hasNewPush())) return true;
    if (!forge.tracker && !(await clone.git.contains(bundle.record.head, clone.tip))) return true;
    // The log refuses this if the lease is lost or an item was taken out, and from here on refuses to take one out.
    await bundle.revise(bundle.record.waitsFor === 'forge' ? {} : { waitsFor: 'merge' });
    const { tip } = clone;
    const answer = await forge.merge(bundle.proposal).catch((error: unknown) => error as Error);
    if (board.options.dryRun) return false;
    if (answer === 'queued') {
      await bundle.revise({ queued: true });
      return this.waitForQueue();
    }
    // Only what the remote shows counts, whatever the answer was.
    await clone.fetch();
    if (await this.hasEnded()) return false;
    if (clone.tip !== tip) {
      await bundle.revise({ waitsFor: 'checks', waitReason: `another look, as ${clone.base} has moved` });
      return true;
    }
    const who = forge.tracker ? 'the forge' : 'origin';
    if (!answer) return this.wait('forge', `${who}, which has accepted the merge and does not show it yet`);
    await this.wait('forge', `${who}, which has not merged it: ${messageOf(answer)}`);
    if (answer instanceof ForgeError && answer.trouble === 'refused') return false;
    throw answer;
  }

  private waitForQueue(): Promise<false> {
    return this.wait('forge', `the merge queue of ${this.round.clone.base}`);
  }

  /** The bundler does not enqueue the same head again, since that would overrule a person who took it out. */
  private leftQueue(queue: Exclude<QueueStanding, { state: 'queued' }>): Promise<boolean> {
    if (queue.state === 'failed') return this.blame(queue);
    const advice = 'Put it back, push to it, or close it';
    return this.wait('forge', `a person, as it was taken out of the merge queue (${queue.reason}). ${advice}`);
  }

  private async wait(waitsFor: WaitsFor, what: string, output?: string): Promise<false> {
    await this.bundle.wait(waitsFor, what, output);
    return false;
  }
}
