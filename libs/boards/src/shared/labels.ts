import { isError, isItemHeld, messageOf, type BoardItem, type BoardSummary } from '@wakeline/domain';
import type { Issue, IssueTracker } from '../forges/forge.js';
import { openForge } from '../forges/open-forge.js';
import type { Clone } from '../git/clone.js';
import type { BoardClient } from './board-client.js';

export const READY_LABEL = 'route:ready';
export const UNBLOCKER_LABEL = 'route:unblocker';
const REVIEW_LABEL = 'route:review';
const PARKED_LABEL = 'route:parked';

/** How long an agent's command waits for the forge, before it leaves the labels to the bundler. */
const AGENT_SYNC_TIMEOUT_MS = 15_000;

type LabelledItem = Pick<BoardItem, 'item' | 'state' | 'agent' | 'branches'>;

/**
 * Makes the labels of an item's issue on the forge show the item's state, and the agent that holds it. It changes one
 * label at a time, and removes agents' labels first. Labels that are not Wakeline's stay.
 */
export async function syncLabels(
  tracker: IssueTracker,
  issue: Issue,
  item: LabelledItem,
  otherAgents: readonly string[] = [],
): Promise<void> {
  const wanted = wantedLabelsOf(item);
  const managed = new Set([...agentsOf(item), ...otherAgents, READY_LABEL, REVIEW_LABEL, PARKED_LABEL]);
  for (const label of managed) {
    if (hasLabel(issue.labels, label) && !hasLabel(wanted, label)) await tracker.removeLabel(issue.number, label);
  }
  for (const label of wanted) {
    if (!hasLabel(issue.labels, label)) await tracker.addLabel(issue.number, label);
  }
}

/**
 * Syncs an item's labels right after an agent's own command. The command has already taken effect, so a failure here
 * only leaves the labels to the bundler. An agent need not have a token for the forge.
 */
export async function trySyncLabels(
  board: BoardClient,
  summary: BoardSummary,
  clone: Clone,
  item: BoardItem,
): Promise<void> {
  if (!item.issue) return;
  try {
    const options = { ...board.options, signal: AbortSignal.timeout(AGENT_SYNC_TIMEOUT_MS) };
    const { tracker } = await openForge(board, summary, clone, board.secrets, options);
    const issue = await tracker?.issue(Number(item.item));
    if (tracker && issue) await syncLabels(tracker, issue, item);
  } catch (error) {
    if (!isError(error, 'no_forge_token')) board.warn(`the labels are left to the bundler: ${messageOf(error)}`);
  }
}

/** The agents that have ever held an item. Each of its branches is named `<agent>/<item>`. */
export function agentsOf({ branches }: Pick<LabelledItem, 'branches'>): string[] {
  return Object.keys(branches).map((branch) => branch.slice(0, branch.indexOf('/')));
}

export function hasLabel(labels: readonly string[], label: string): boolean {
  return labels.some((candidate) => candidate.toLowerCase() === label.toLowerCase());
}

function wantedLabelsOf(item: LabelledItem): string[] {
  if (isItemHeld(item) && item.agent) return [READY_LABEL, item.agent];
  if (item.state === 'ready') return [READY_LABEL];
  if (item.state === 'landed') return [REVIEW_LABEL];
  if (item.state === 'parked') return [PARKED_LABEL];
  return [];
}
