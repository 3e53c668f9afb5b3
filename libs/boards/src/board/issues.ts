import { BOARD_LIMITS, cutText, isClosed, isError, itemTextHash, LIMITS, type BoardItem } from '@wakeline/domain';
import { sha256 } from '@wakeline/worker';
import type { Issue, Tracker } from '../forges/forge.js';
import { agentsOf, mirror, READY, UNBLOCKER } from './labels.js';
import { literal, proposalOf, type Round } from './round.js';

const LOOKED_UP_AT_ONCE = 100;

/** Keeps a board and a forge's issues in step. People decide what is wanted, and the log what state it is in. */
export class Issues {
  /** Open issues with no label of ours, that are known never to have been merged. */
  private strangers = new Set<number>();

  constructor(private readonly tracker: Tracker) {}

  async sync(round: Round): Promise<void> {
    const { board, each } = round;
    // The issues first: what is done to the board meanwhile is then in the items, and isn't undone.
    const issues = new Map((await this.tracker.issues()).map((issue) => [String(issue.number), issue]));
    const items = await board.items();
    const agents = [...new Set(items.flatMap(agentsOf))];
    for (const item of items.filter((item) => item.issue && !isClosed(item)))
      await each(`issue ${item.item}`, () => this.follow(round, item, issues.get(item.item), agents));
    await each('opening review issues', () => this.review(round, [...issues.values()]));
    for (const { item } of items) issues.delete(item);
    await each('bringing issues in', () => this.bringIn(round, [...issues.values()]));
  }

  private async follow(round: Round, item: BoardItem, listed: Issue | undefined, agents: string[]): Promise<void> {
    const { board, forge, say } = round;
    // A list can be behind, or shift under its pages.
    const issue = listed ?? (await this.tracker.issue(Number(item.item)));
    if (!issue?.open) {
      // A merge by hand closes its issues too, and may have come since its pull request was looked at.
      const bundle = item.bundle ? (await board.bundles()).find((known) => known.bundle === item.bundle) : undefined;
      if (bundle?.pull && (await forge.standing(proposalOf(round, bundle))).state === 'merged') return;
      await board.send('remove', { item: item.item, trigger: 'closed', reason: 'Its issue was closed' });
      return say(`${item.item} was closed by hand, and is taken off the board`);
    }
    if (issue.assigned && item.state === 'ready')
      return void (await board.send('remove', { item: item.item, trigger: 'taken', reason: 'A person is assigned' }));
    const { unblocker, ...text } = textOf(issue);
    if (unblocker !== item.unblocker || itemTextHash(text, sha256) !== item.textHash)
      await board.send('edit', { item: item.item, ...text, unblocker });
    await mirror(this.tracker, issue, item, agents);
  }

  private async bringIn({ board, say }: Round, outside: Issue[]): Promise<void> {
    const candidates = outside.filter(
      (issue) => !issue.assigned && (has(issue, READY) || !this.strangers.has(issue.number)),
    );
    const strangers = new Set(outside.map(({ number }) => number).filter((number) => this.strangers.has(number)));
    for (let first = 0; first < candidates.length; first += LOOKED_UP_AT_ONCE) {
      const some = candidates.slice(first, first + LOOKED_UP_AT_ONCE);
      const earlier = await board.items({ item: some.map(({ number }) => String(number)), open: false });
      for (const listed of some) {
        const item = String(listed.number);
        const before = earlier.findLast((known) => known.item === item && known.issue);
        const again = before?.state === 'merged';
        if (!again && !has(listed, READY)) strangers.add(listed.number);
        if (!again && !has(listed, READY)) continue;
        // The list may be from before it was closed, or lost its label.
        const issue = before ? await this.tracker.issue(listed.number) : listed;
        if (!issue?.open || !(again || has(issue, READY))) continue;
        const reopened = (before?.reopened ?? 0) + Number(again);
        const added = await board
          .send('add', { item, ...textOf(issue), issue: true, reopened })
          .catch((error: unknown) => {
            if (!isError(error, 'board_full')) throw error;
            return null;
          });
        if (added === null) return say('the board is full, so more issues wait', 'warn');
        say(`${item} is ${again ? 'reopened' : 'brought in'}: ${issue.title}`);
        if (again)
          await mirror(this.tracker, issue, {
            item,
            agent: null,
            branches: {},
            state: reopened < BOARD_LIMITS.attempts ? 'ready' : 'parked',
          });
      }
    }
    this.strangers = strangers;
  }

  /** A notice of abandoned work becomes an issue. Its key in the body shows whether that was done before a crash. */
  private async review({ board }: Round, open: Issue[]): Promise<void> {
    for (const { kind, key, item = '', message } of (await board.summary()).notices) {
      if (kind !== 'abandoned') continue;
      const marker = `<!-- wakeline ${key} -->`;
      const body = `${/^\d+$/.test(item) ? `See #${item}. ` : ''}${literal(message)}\n\n${marker}`;
      if (!open.some((issue) => issue.body.includes(marker)))
        await this.tracker.open({ title: `Review abandoned work on ${item}`, body });
      await board.send('dismiss', { key });
    }
  }
}

function has({ labels }: Issue, label: string): boolean {
  return labels.some((one) => one.toLowerCase() === label);
}

function textOf(issue: Issue): { title: string; body: string; unblocker: boolean } {
  const title = cutText(issue.title.trim(), 0, LIMITS.nameChars) || `Issue ${issue.number}`;
  return { title, body: cutText(issue.body, 0, BOARD_LIMITS.bodyChars), unblocker: has(issue, UNBLOCKER) };
}
