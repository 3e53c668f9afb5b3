import {
  BOARD_LIMITS,
  cutText,
  revisedBundle,
  type BoardBundle,
  type BoardData,
  type WaitsFor,
} from '@wakeline/domain';
import type { Proposal } from '../forges/forge.js';
import type { Landed } from './build.js';
import { contentsOf } from './contents.js';
import { proposalOf, type Round } from './round.js';

type Revision = Omit<BoardData<'revised'>, 'bundle'>;
type Outcome = Exclude<BoardBundle['state'], 'open'>;

const TOLD: Record<Outcome, string> = {
  merged: 'is merged',
  split: 'is split',
  rejected: 'goes back to the agents',
  dissolved: 'is made again',
};

/** An open bundle's record in the log, and the commands that change it. */
export class OpenBundle {
  constructor(
    private readonly round: Round,
    public record: BoardBundle,
  ) {}

  get proposal(): Proposal {
    return proposalOf(this.round, this.record);
  }

  /** Its name in the archive, which no item can have. */
  get archiveName(): string {
    return `bundle.${this.record.bundle}`;
  }

  /** Its items, in the order in which they were bundled. */
  async items(): Promise<Landed[]> {
    const { items } = this.record;
    const found = (await this.round.board.items({ item: items })) as Landed[];
    return found.sort((a, b) => items.indexOf(a.item) - items.indexOf(b.item));
  }

  /** Fetches, and says whether a person has pushed to its branch since the bundler last looked. */
  async hasNewPush(): Promise<boolean> {
    const { clone } = this.round;
    const { branch, head, replaces } = this.record;
    await clone.fetch();
    const remote = clone.branches.get(branch);
    return remote !== undefined && remote !== head && remote !== replaces;
  }

  async revise(revision: Revision): Promise<void> {
    const contents = revision.head ? await contentsOf(this.round, revision.head) : undefined;
    const data = { bundle: this.record.bundle, ...revision, contents };
    await this.round.board.send('revise', data);
    this.record = revisedBundle(this.record, data);
  }

  /** Records what it waits for, which the board shows as a notice. `what` ends the sentence "It waits for …". */
  async wait(waitsFor: WaitsFor, what: string, output = ''): Promise<void> {
    const { board, say } = this.round;
    say(`bundle ${this.record.bundle} waits for ${what}${output && `. ${output}`}`);
    const words = cutText(board.secrets.redact(what), 0, BOARD_LIMITS.waitReasonChars);
    const room = BOARD_LIMITS.waitReasonChars - words.length - '\n\n'.length;
    const waitOutput = board.secrets.redact(output).slice(-BOARD_LIMITS.failureChars);
    const outputEnd = room > 0 ? waitOutput.slice(-room) : '';
    const waitReason = outputEnd ? `${words}\n\n${outputEnd}` : words;
    if (this.record.waitsFor !== waitsFor || this.record.waitReason !== waitReason)
      await this.revise({ waitsFor, waitReason, waitOutput: waitOutput || undefined });
  }

  async close(outcome: Outcome, more: { commit?: string; failure?: string } = {}): Promise<void> {
    const { bundle, items } = this.record;
    await this.round.board.send('close', { bundle, outcome, ...more });
    const why = more.failure ? `: ${more.failure.split('\n', 1)[0]}` : '';
    this.round.say(
      `bundle ${bundle} (${items.length > 1 ? 'items' : 'item'} ${items.join(', ')}) ${TOLD[outcome]}${why}`,
    );
  }

  /** Closes it without a merge, unless a person has just pushed a fix. It says whether the bundle is still open. */
  async giveUp(outcome: Exclude<Outcome, 'merged'>, failure?: string): Promise<boolean> {
    if (await this.hasNewPush()) return true;
    await this.close(outcome, failure === undefined ? {} : { failure });
    return false;
  }
}
