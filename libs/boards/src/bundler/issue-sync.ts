import { BOARD_LIMITS, sliceText, isItemClosed, isError, itemTextHash, LIMITS, type BoardItem } from '@wakeline/domain';
import { sha256 } from '@wakeline/worker';
import type { Issue, IssueTracker } from '../forges/forge.js';
import { agentsOf, hasLabel, READY_LABEL, syncLabels, UNBLOCKER_LABEL } from '../shared/labels.js';
import { formatCodeSpan } from './markdown.js';
import { proposalOf, type Round } from './round.js';

/** How many issues are looked up on the board in one query. */
const LOOKUP_BATCH_SIZE = 100;

/**
 * The step of a bundler's round that keeps a board and its forge's issues in step. People decide through the issues
 * what work is wanted, and the board decides what state that work is in. An item's id is its issue's number.
 */
export class IssueSync {
  /** Open issues without the ready label that are known never to have been merged. They need no second lookup. */
  private unrelatedIssues = new Set<number>();

  constructor(private readonly tracker: IssueTracker) {}

  async sync(round: Round): Promise<void> {
    const { board, tryStep } = round;
    // The issues are read first. Whatever is done to the board meanwhile is then in the items, and is not undone.
    const listedIssues = await this.tracker.issues();
    const issueByItem = new Map(listedIssues.map((issue) => [String(issue.number), issue]));
    const items = await board.listItems();
    const agents = [...new Set(items.flatMap(agentsOf))];

    for (const item of items) {
      if (!item.issue || isItemClosed(item)) continue;
      await tryStep(`issue ${item.item}`, () => this.syncItem(round, item, issueByItem.get(item.item), agents));
    }
    await tryStep('opening review issues', () => this.openReviewIssues(round, [...issueByItem.values()]));

    for (const { item } of items) issueByItem.delete(item);
    await tryStep('bringing issues in', () => this.addNewIssues(round, [...issueByItem.values()]));
  }

  /** Updates or removes an item as its issue says, and updates the issue's labels. */
  private async syncItem(round: Round, item: BoardItem, listed: Issue | undefined, agents: string[]): Promise<void> {
    const { board, report } = round;
    // An open issue can be missing from the list, which can be behind, or shift between its pages.
    const issue = listed ?? (await this.tracker.issue(Number(item.item)));
    if (!issue?.open) {
      // A merge by hand closes its issues too, and may have come since this round looked at the pull request.
      if (await isPullMerged(round, item)) return;
      await board.send('remove', { item: item.item, trigger: 'closed', reason: 'Its issue was closed' });
      report(`${item.item} was closed by hand, and is taken off the board`);
      return;
    }
    if (issue.assigned && item.state === 'ready') {
      await board.send('remove', { item: item.item, trigger: 'taken', reason: 'A person is assigned' });
      return;
    }

    const { unblocker, ...text } = itemFieldsOf(issue);
    const isEdited = unblocker !== item.unblocker || itemTextHash(text, sha256) !== item.textHash;
    if (isEdited) await board.send('edit', { item: item.item, ...text, unblocker });
    await syncLabels(this.tracker, issue, item, agents);
  }

  /** Adds an item for each issue that has the ready label, or that was reopened after its merge. */
  private async addNewIssues(round: Round, issuesNotOnBoard: Issue[]): Promise<void> {
    const { board, report } = round;
    const isKnownUnrelated = ({ number }: Issue): boolean => this.unrelatedIssues.has(number);
    const candidates = issuesNotOnBoard.filter(
      (issue) => !issue.assigned && (isReady(issue) || !isKnownUnrelated(issue)),
    );
    // The set is built anew, so that it forgets the issues that have been closed.
    const unrelatedIssues = new Set(issuesNotOnBoard.filter(isKnownUnrelated).map(({ number }) => number));

    for (let start = 0; start < candidates.length; start += LOOKUP_BATCH_SIZE) {
      const batch = candidates.slice(start, start + LOOKUP_BATCH_SIZE);
      // `open: false` lists the closed items as well as the open ones.
      const earlierItems = await board.listItems({ item: batch.map(({ number }) => String(number)), open: false });
      for (const listed of batch) {
        const earlierItem = earlierItems.findLast(({ item, issue }) => issue && item === String(listed.number));
        if (earlierItem?.state !== 'merged' && !isReady(listed)) {
          unrelatedIssues.add(listed.number);
          continue;
        }
        const result = await this.addIssue(round, listed, earlierItem);
        if (result === 'board-full') return report('the board is full, so more issues wait', 'warn');
      }
    }
    this.unrelatedIssues = unrelatedIssues;
  }

  private async addIssue(
    { board, report }: Round,
    listed: Issue,
    earlierItem: BoardItem | undefined,
  ): Promise<'added' | 'skipped' | 'board-full'> {
    const item = String(listed.number);
    const isReopened = earlierItem?.state === 'merged';
    // The list may be from before the issue was closed, or lost its label.
    const issue = earlierItem ? await this.tracker.issue(listed.number) : listed;
    if (!issue?.open) return 'skipped';
    if (!isReopened && !isReady(issue)) return 'skipped';

    const reopenCount = (earlierItem?.reopened ?? 0) + (isReopened ? 1 : 0);
    try {
      await board.send('add', { item, ...itemFieldsOf(issue), issue: true, reopened: reopenCount });
    } catch (error) {
      if (isError(error, 'board_full')) return 'board-full';
      throw error;
    }
    report(`${item} is ${isReopened ? 'reopened' : 'brought in'}: ${issue.title}`);

    if (isReopened) {
      // The board parks an item that has been merged and reopened too often.
      const state = reopenCount < BOARD_LIMITS.attempts ? 'ready' : 'parked';
      await syncLabels(this.tracker, issue, { item, agent: null, branches: {}, state });
    }
    return 'added';
  }

  /** Turns each notice of abandoned work into an issue, for a person to review. */
  private async openReviewIssues({ board }: Round, openIssues: Issue[]): Promise<void> {
    const { notices } = await board.summary();
    for (const { kind, key, item = '', message } of notices) {
      if (kind !== 'abandoned') continue;

      // The marker shows whether the issue was already opened, before a crash kept the notice from being dismissed.
      const marker = `<!-- wakeline ${key} -->`;
      if (!openIssues.some((issue) => issue.body.includes(marker))) {
        const link = /^\d+$/.test(item) ? `See #${item}. ` : '';
        const body = `${link}${formatCodeSpan(message)}\n\n${marker}`;
        await this.tracker.open({ title: `Review abandoned work on ${item}`, body });
      }
      await board.send('dismiss', { key });
    }
  }
}

/** Whether the item is in a bundle whose pull request the forge shows as merged. */
async function isPullMerged(round: Round, item: BoardItem): Promise<boolean> {
  if (!item.bundle) return false;
  const bundles = await round.board.listBundles();
  const bundle = bundles.find((candidate) => candidate.bundle === item.bundle);
  if (!bundle?.pull) return false;

  const { state } = await round.forge.pullStatus(proposalOf(round, bundle));
  return state === 'merged';
}

function isReady(issue: Issue): boolean {
  return hasLabel(issue.labels, READY_LABEL);
}

function itemFieldsOf(issue: Issue): { title: string; body: string; unblocker: boolean } {
  return {
    title: sliceText(issue.title.trim(), 0, LIMITS.nameChars) || `Issue ${issue.number}`,
    body: sliceText(issue.body, 0, BOARD_LIMITS.bodyChars),
    unblocker: hasLabel(issue.labels, UNBLOCKER_LABEL),
  };
}
