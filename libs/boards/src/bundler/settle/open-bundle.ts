import { BOARD_LIMITS, sliceText, applyBundleRevision } from '@wakeline/domain';
import type { BoardBundle, BoardData, BundleWait } from '@wakeline/domain';
import type { Proposal } from '../../forges/forge.js';
import { readBundleContents } from '../commits/contents.js';
import { proposalOf, type LandedItem, type Round } from '../round.js';

/**
 * How one pass of the bundler over a bundle ends. After `done-for-now` the bundle is closed, or waits for something.
 */
export type PassResult = 'needs-another-pass' | 'done-for-now';

type BundleUpdate = Omit<BoardData<'revised'>, 'bundle'>;
type ClosedState = Exclude<BoardBundle['state'], 'open'>;

const PHRASE_BY_CLOSED_STATE: Record<ClosedState, string> = {
  merged: 'is merged',
  split: 'is split',
  rejected: 'goes back to the agents',
  dissolved: 'is dissolved, and its items are bundled again',
};

/** An open bundle while the bundler works on it: the board's record of the bundle, and the commands that change it. */
export class OpenBundle {
  constructor(
    private readonly round: Round,
    public record: BoardBundle,
  ) {}

  get proposal(): Proposal {
    return proposalOf(this.round, this.record);
  }

  /** The name that stands in place of an item's id in the bundle's archive refs. No item's id can have a dot. */
  get archiveName(): string {
    return `bundle.${this.record.bundle}`;
  }

  /** Whether the last fetch showed a commit on the bundle's branch that the bundler has neither pushed nor adopted. */
  get hasUnknownPush(): boolean {
    // `replaces` is the bundler's own earlier head, which the branch still has until the new head is pushed.
    const { branch, head, replaces } = this.record;
    const remoteTip = this.round.clone.remoteBranches.get(branch);
    return remoteTip !== undefined && remoteTip !== head && remoteTip !== replaces;
  }

  /** The bundle's items, in the order in which they were bundled. */
  async listItems(): Promise<LandedItem[]> {
    const ids = this.record.items;
    const items = (await this.round.board.listItems({ item: ids })) as LandedItem[];
    return items.sort((a, b) => ids.indexOf(a.item) - ids.indexOf(b.item));
  }

  /** Changes fields of the bundle, on the board and in `record`. */
  async revise(update: BundleUpdate): Promise<void> {
    const contents = update.head ? await readBundleContents(this.round, update.head) : undefined;
    const data = { bundle: this.record.bundle, ...update, contents };
    await this.round.board.send('revise', data);
    this.record = applyBundleRevision(this.record, data);
  }

  /**
   * Records what the bundle waits for, which the board shows as a notice. `description` ends the sentence "It waits
   * for …", and `output` is that of a check.
   */
  async recordWait(waitsFor: BundleWait, description: string, output = ''): Promise<PassResult> {
    const { board, report } = this.round;
    report(`bundle ${this.record.bundle} waits for ${description}${output && `. ${output}`}`);

    const headline = sliceText(board.secrets.redact(description), 0, BOARD_LIMITS.waitReasonChars);
    const waitOutput = board.secrets.redact(output).slice(-BOARD_LIMITS.failureChars);
    const roomForOutput = BOARD_LIMITS.waitReasonChars - headline.length - '\n\n'.length;
    const outputEnd = roomForOutput > 0 ? waitOutput.slice(-roomForOutput) : '';
    const waitReason = outputEnd ? `${headline}\n\n${outputEnd}` : headline;

    const isRecorded = this.record.waitsFor === waitsFor && this.record.waitReason === waitReason;
    if (!isRecorded) await this.revise({ waitsFor, waitReason, waitOutput: waitOutput || undefined });
    return 'done-for-now';
  }

  /** Closes the bundle without a merge, unless a person has just pushed a fix to its branch. */
  async closeUnlessFixed(outcome: Exclude<ClosedState, 'merged'>, failure?: string): Promise<PassResult> {
    await this.round.clone.fetch();
    if (this.hasUnknownPush) return 'needs-another-pass';
    await this.close(outcome, failure === undefined ? {} : { failure });
    return 'done-for-now';
  }

  /**
   * Closes the bundle if the forge or the remote shows that it is merged, or that its pull request was closed. That may
   * be a person's doing, or the bundler's own before a crash. Returns whether the bundle is closed now.
   */
  async closeIfEnded(): Promise<boolean> {
    const { clone, forge } = this.round;
    const pull = this.record.pull ?? (await forge.findPull(this.proposal));
    if (pull && !this.record.pull) await this.revise({ pull });
    const pullStatus = pull ? await forge.pullStatus(this.proposal) : undefined;

    if (pullStatus?.state === 'merged') {
      await this.close('merged', { commit: pullStatus.commit });
      return true;
    }
    if (await clone.isOnBase(this.record.head)) {
      await this.close('merged');
      return true;
    }
    if (pullStatus?.state === 'closed') {
      await this.close('rejected', { failure: `Its pull request, #${pull}, was closed without a merge` });
      return true;
    }
    return false;
  }

  private async close(outcome: ClosedState, details: { commit?: string; failure?: string } = {}): Promise<void> {
    const { bundle, items } = this.record;
    await this.round.board.send('close', { bundle, outcome, ...details });

    const itemList = `${items.length > 1 ? 'items' : 'item'} ${items.join(', ')}`;
    const reason = details.failure ? `: ${details.failure.split('\n', 1)[0]}` : '';
    this.round.report(`bundle ${bundle} (${itemList}) ${PHRASE_BY_CLOSED_STATE[outcome]}${reason}`);
  }
}
