import { isError, isHeld, messageOf, type BoardItem, type BoardSummary } from '@wakeline/domain';
import type { Issue, Tracker } from '../forges/forge.js';
import { openForge } from '../forges/open.js';
import type { Clone } from '../git/clone.js';
import type { Board } from './board.js';

export const READY = 'route:ready';
export const UNBLOCKER = 'route:unblocker';
const [REVIEW, PARKED] = ['route:review', 'route:parked'];

type Labelled = Pick<BoardItem, 'item' | 'state' | 'agent' | 'branches'>;

export function agentsOf({ branches }: Pick<Labelled, 'branches'>): string[] {
  return Object.keys(branches).map((branch) => branch.slice(0, branch.indexOf('/')));
}

function labelsFor(item: Labelled): string[] {
  if (isHeld(item) && item.agent) return [READY, item.agent];
  return { ready: [READY], landed: [REVIEW], parked: [PARKED] }[item.state as string] ?? [];
}

/** Makes an issue's labels say what the log does, one at a time. An agent's comes off first, and others' labels stay. */
export async function mirror(
  tracker: Tracker,
  issue: Issue,
  item: Labelled,
  agents: readonly string[] = [],
): Promise<void> {
  const has = (labels: string[], label: string): boolean =>
    labels.some((one) => one.toLowerCase() === label.toLowerCase());
  const wanted = labelsFor(item);
  for (const label of new Set([...agentsOf(item), ...agents, READY, REVIEW, PARKED]))
    if (has(issue.labels, label) && !has(wanted, label)) await tracker.removeLabel(issue.number, label);
  for (const label of wanted) if (!has(issue.labels, label)) await tracker.addLabel(issue.number, label);
}

/** For an agent's own command. The log has decided, so a failure here only leaves the labels to the bundler. */
export async function mirrorNow(board: Board, summary: BoardSummary, clone: Clone, item: BoardItem): Promise<void> {
  if (!item.issue) return;
  try {
    const { tracker } = await openForge(board, summary, clone, board.secrets, {
      ...board.options,
      signal: AbortSignal.timeout(15_000),
    });
    const issue = await tracker?.issue(Number(item.item));
    if (tracker && issue) await mirror(tracker, issue, item);
  } catch (error) {
    if (!isError(error, 'no_forge_token'))
      board.options.say(`the labels are left to the bundler: ${messageOf(error)}`, 'warn');
  }
}
