import { messageOf, type BoardBundle, type WaitsFor } from '@wakeline/domain';
import { ForgeError, type Checks } from '../forges/forge.js';
import { build, type Landed } from './build.js';
import { conflictAdvice } from './land.js';
import { literal, proposalOf, type Round } from './round.js';

/** Each pass but the last ends in a new head or a new base. */
const MAX_PASSES = 6;

/** Takes one bundle as far as it can go for now. It can be cut short after any call, and begun again. */
export class Settling {
  constructor(
    private readonly round: Round,
    private bundle: BoardBundle,
  ) {}

  async run(): Promise<void> {
    for (let passes = 0; passes < MAX_PASSES && (await this.pass()); passes++);
  }

  /** Says whether it is worth another. */
  private async pass(): Promise<boolean> {
    const { clone, forge } = this.round;
    if (await this.hasEnded()) return false;
    if (!(await this.publish())) return this.remake();
    const { head, conflicted } = this.bundle;
    // With no forge to merge it, only a bundle that is on top of the base can be both checked and merged.
    const stale = forge.tracker
      ? (await clone.git.merge(clone.tip, head)).conflicts.length > 0
      : !(await clone.git.contains(head, clone.tip));
    if (stale && !conflicted) return this.remake();
    if (forge.tracker && !this.bundle.pull) await this.propose();
    if (stale)
      return this.wait(
        'conflict',
        'a person to resolve its conflict, or to close it and so give it back to the agents',
      );

    const checks = await this.round.judge.checks(head);
    if (checks.state === 'failed') return this.blame(checks);
    if (checks.state !== 'passed')
      return this.wait('checks', forge.tracker ? 'its checks' : 'a check; give one with --check');
    if (!(await forge.isApproved(this.proposal)))
      return this.wait(
        'approval',
        forge.tracker ? 'approval' : `\`wakeline board approve ${clone.board} --bundle ${this.bundle.bundle}\``,
      );
    return this.merge();
  }

  private get proposal(): ReturnType<typeof proposalOf> {
    return proposalOf(this.round, this.bundle);
  }

  /** By our own merge before a crash, or by a person's hand. */
  private async hasEnded(): Promise<boolean> {
    const { clone, forge } = this.round;
    const pull = this.bundle.pull ?? (await forge.find(this.proposal));
    if (pull && !this.bundle.pull) await this.revise({ pull });
    const standing = pull ? await forge.standing(this.proposal) : undefined;
    if (standing?.state === 'merged') await this.close('merged', { commit: standing.commit });
    else if (await clone.git.contains(clone.tip, this.bundle.head)) await this.close('merged');
    else if (standing?.state === 'closed')
      await this.close('rejected', { failure: `Its pull request, #${pull}, was closed without a merge` });
    else return false;
    return true;
  }

  /** Makes the branch and the record agree. It says false if the head is lost, as with the machine that made it. */
  private async publish(): Promise<boolean> {
    const { clone } = this.round;
    const { branch, head, replaces, bundle } = this.bundle;
    const remote = clone.branches.get(branch);
    if (remote === head) return true;
    if (remote && remote !== replaces) {
      // A person has pushed to it. That is now what must be checked and approved.
      await clone.archive([`bundle.${bundle}`, remote]);
      const base = (await clone.git.attempt(['merge-base', clone.tip, remote])).stdout.trim() || clone.tip;
      await this.revise({ head: remote, base });
      return true;
    }
    if (!(await clone.git.commitOf(head))) return false;
    await clone.setBranches({ [branch]: head });
    return true;
  }

  private async items(): Promise<Landed[]> {
    const { items } = this.bundle;
    const found = (await this.round.board.items({ item: items })) as Landed[];
    return found.sort((a, b) => items.indexOf(a.item) - items.indexOf(b.item));
  }

  private async propose(): Promise<void> {
    const { board, forge, say } = this.round;
    const { bundle, conflicted } = this.bundle;
    const items = await this.items();
    const lines = items.map(
      ({ item, issue, title, agent }) =>
        `- ${issue ? `Closes #${item}` : literal(item)}: ${literal(title)}, by ${literal(agent ?? '')}`,
    );
    const note = conflicted
      ? '\n\nThis conflicts with its base. Resolve that here, or close this to give the work back to the agents.'
      : '';
    const title = `Bundle ${bundle}: ${items.map(({ item, issue }) => (issue ? `#${item}` : item)).join(', ')}`.slice(
      0,
      250,
    );
    // A bundler that has lost its lease learns of it here, before it opens a second one.
    await board.send('heartbeat', {});
    const pull = await forge.propose(this.proposal, { title, body: lines.join('\n') + note });
    if (pull) await this.revise({ pull });
    if (pull) say(`bundle ${bundle} is pull request #${pull}`);
  }

  /** On the base as it is now. Its pull request stays if all its items still fit. */
  private async remake(): Promise<boolean> {
    const { board, clone, forge } = this.round;
    if (board.options.dryRun)
      return (board.options.dryRun(`make bundle ${this.bundle.bundle} again on ${clone.tip}`), false);
    const items = await this.items();
    for (const { item, commit } of items) if (!(await clone.obtain(item, commit))) return this.close('dissolved');
    const { head, base, commits, conflicts } = await build(clone, items);
    const replaces = clone.branches.get(this.bundle.branch);
    const [conflict] = conflicts;
    if (!conflict) await this.revise({ head, base, commits, replaces, conflicted: false });
    else if (items.length > 1) return this.close('dissolved');
    else if (forge.tracker) await this.revise({ head: conflict[0].commit, base, replaces, conflicted: true });
    else return this.close('rejected', { failure: board.failure(conflictAdvice(clone.base, conflict[1])) });
    return true;
  }

  /** Work is at fault only if the base alone passes. A forge's checks may have tested it on either base. */
  private async blame({ text = 'Its checks failed' }: Checks): Promise<boolean> {
    const { board, clone, judge } = this.round;
    const { base, items, waitsFor } = this.bundle;
    const now = await judge.checks(clone.tip, true);
    if (now.state === 'pending')
      return this.wait(waitsFor === 'base' ? 'base' : 'checks', `the checks of ${clone.base}`);
    if (now.state === 'failed') return this.wait('base', `${clone.base} to pass by itself. ${now.text ?? ''}`);
    if (base !== clone.tip && (waitsFor === 'base' || (await judge.checks(base)).state === 'failed'))
      return this.remake();
    // The base may pass now because a fault of this machine is gone.
    if (waitsFor === 'base' && (await judge.recheck(this.bundle.head)).state !== 'failed') return true;
    const [headline = '', ...rest] = text.split('\n');
    return this.close(items.length > 1 ? 'split' : 'rejected', { failure: board.failure(headline, rest.join('\n')) });
  }

  private async merge(): Promise<boolean> {
    const { board, clone, forge } = this.round;
    // The log refuses this if the lease is lost or an item was taken out, and from here on refuses to take one out.
    if (this.bundle.waitsFor !== 'forge') await this.revise({ waitsFor: 'merge' });
    else await board.send('revise', { bundle: this.bundle.bundle });
    const { tip } = clone;
    const failure = await forge.merge(this.proposal).then(
      () => undefined,
      (error: unknown) => error as Error,
    );
    if (board.options.dryRun) return false;
    // Only what the remote shows counts, whatever the answer was.
    await clone.fetch();
    if (await this.hasEnded()) return false;
    if (clone.tip !== tip) return this.revise({ waitsFor: 'checks' }).then(() => true);
    await this.wait(
      'forge',
      `the forge, which has not merged it: ${failure ? messageOf(failure) : 'it may be queued'}`,
    );
    if (failure && !(failure instanceof ForgeError && failure.trouble === 'refused')) throw failure;
    return false;
  }

  private async wait(waitsFor: WaitsFor, what: string): Promise<false> {
    this.round.say(`bundle ${this.bundle.bundle} waits for ${what}`);
    if (this.bundle.waitsFor !== waitsFor) await this.revise({ waitsFor });
    return false;
  }

  private async revise(
    change: Partial<Pick<BoardBundle, 'head' | 'base' | 'conflicted'>> & {
      commits?: Record<string, string[]>;
      replaces?: string | undefined;
      pull?: number;
      waitsFor?: WaitsFor;
    },
  ): Promise<void> {
    const { commits: _, replaces = change.head ? null : this.bundle.replaces, ...fields } = change;
    await this.round.board.send('revise', { bundle: this.bundle.bundle, ...change });
    this.bundle = { ...this.bundle, ...(change.head && { waitsFor: null }), ...fields, replaces };
  }

  private async close(
    outcome: Exclude<BoardBundle['state'], 'open'>,
    more: { commit?: string; failure?: string } = {},
  ): Promise<false> {
    const { bundle, items } = this.bundle;
    await this.round.board.send('close', { bundle, outcome, ...more });
    const what = {
      merged: 'is merged',
      split: 'is split',
      rejected: 'goes back to the agents',
      dissolved: 'is made again',
    }[outcome];
    this.round.say(
      `bundle ${bundle} (${items.length > 1 ? 'items' : 'item'} ${items.join(', ')}) ${what}${more.failure ? `: ${more.failure.split('\n', 1)[0]}` : ''}`,
    );
    return false;
  }
}
