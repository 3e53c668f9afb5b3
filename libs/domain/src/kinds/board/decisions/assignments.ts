// The decisions for a coding agent's commands: it pops an item, reports progress, and lands or releases the item.
import { emit, refuse, unchanged, type Context, type Refusal } from '../../../core/index.js';
import type { AgentRecord } from '../../agent/state.js';
import type { BoardDecision } from '../events.js';
import type { PopItemInput, ReleaseItemInput, ReportCommitInput } from '../inputs.js';
import { branchFor, findItemHeldBy, findOpenItem, isAssignmentOutdated, nextItem, refuseNoOpenItem } from '../items.js';
import type { BoardRecord, HeldItem } from '../state.js';

/**
 * Assigns the next ready item, or the item that was asked for, to an agent. An agent that already holds an item keeps
 * that item, so a duplicate is harmless however late it comes.
 */
export function popItem(
  board: BoardRecord,
  { agent, item: wantedId }: PopItemInput,
  context: Context<{ registeredAgent: AgentRecord | undefined }>,
): BoardDecision {
  const refusal = refuseIfOtherAgent(agent, context);
  if (refusal) return refusal;

  const heldItem = findItemHeldBy(board, agent);
  if (heldItem && wantedId && heldItem.item !== wantedId) {
    return refuse('agent_busy', `${agent} holds ${heldItem.item}; land or release that first`);
  }
  if (heldItem) return unchanged;

  const unfitReason = whyAgentIsUnfit(context.facts.registeredAgent);
  if (unfitReason) return refuse('agent_unfit', `The agent ${agent} is ${unfitReason}, and gets no work`);

  const next = wantedId ? findOpenItem(board, wantedId) : nextItem(board.items);
  if (!next) return wantedId ? refuseNoOpenItem(board, wantedId) : unchanged;
  if (next.state !== 'ready') return refuse('not_ready', `${next.item} is ${next.state}`);
  return emit({ name: 'assigned', data: { item: next.item, agent, branch: branchFor(agent, next) } });
}

/** Why an agent must get no work, as words that follow "is". An agent that never registered may always work. */
function whyAgentIsUnfit(agent: AgentRecord | undefined): string | undefined {
  if (!agent) return undefined;
  if (agent.state === 'failed' || agent.state === 'paused') return agent.state;
  return agent.standingOrder ? `ordered to ${agent.standingOrder}` : undefined;
}

export function reportProgress(board: BoardRecord, report: ReportCommitInput, context: Context): BoardDecision {
  const { agent, item, commit } = report;
  const refusal = refuseIfOtherAgent(agent, context);
  if (refusal) return refusal;

  const heldItem = findReportedItem(board, report);
  if (!heldItem) return refuseNotHeld(board, report);
  return heldItem.commit === commit ? unchanged : emit({ name: 'progressed', data: { item, commit } });
}

/** Records an item's finished work, which frees the agent. The bundler merges the work later. */
export function landItem(board: BoardRecord, report: ReportCommitInput, context: Context): BoardDecision {
  const { agent, item, commit } = report;
  const refusal = refuseIfOtherAgent(agent, context);
  if (refusal) return refusal;

  if (findReportedItem(board, report)) return emit({ name: 'landed', data: { agent, item, commit } });

  const isDuplicate = board.items.some(
    (record) =>
      record.item === item && record.agent === agent && record.commit === commit && record.state !== 'removed',
  );
  return isDuplicate ? unchanged : refuseNotHeld(board, report);
}

/** Makes an item ready again. A release that names only the item, and no agent, takes back a landed item too. */
export function releaseItem(board: BoardRecord, input: ReleaseItemInput, context: Context): BoardDecision {
  const { agent, item: itemId, assignment, ...commitAndFailure } = input;
  const refusal = refuseIfOtherAgent(agent, context);
  if (refusal) return refusal;

  const item = agent ? findItemHeldBy(board, agent) : findOpenItem(board, itemId);
  if (!item) return agent ? unchanged : refuseNoOpenItem(board, itemId);
  if (isAssignmentOutdated(assignment, item)) return unchanged;
  if (item.state === 'bundled') {
    return refuse('bundled', `${itemId} is in bundle ${item.bundle}; \`board remove\` takes it out`);
  }

  const isAgentOnOtherItem = itemId !== undefined && item.item !== itemId;
  if (isAgentOnOtherItem || item.state === 'ready' || item.state === 'parked') return unchanged;
  return emit({ name: 'returned', data: { item: item.item, trigger: 'report', ...commitAndFailure } });
}

/** A token of the role `agent` may act only as its own agent. */
export function refuseIfOtherAgent(agent: string | undefined, context: Context): Refusal | null {
  if (context.role !== 'agent' || context.agent === agent) return null;
  return refuse('not_allowed', `This token acts only as the agent ${context.agent}`, 'forbidden');
}

/** The item that a report is about, if the agent still holds that item. */
function findReportedItem(board: BoardRecord, report: ReportCommitInput): HeldItem | undefined {
  const heldItem = findItemHeldBy(board, report.agent);
  if (heldItem?.item !== report.item) return undefined;
  return isAssignmentOutdated(report.assignment, heldItem) ? undefined : heldItem;
}

function refuseNotHeld(board: BoardRecord, { agent, item: itemId }: ReportCommitInput): Refusal {
  const item = findOpenItem(board, itemId);
  if (item && item === findItemHeldBy(board, agent)) {
    return refuse('not_held', `${agent} has taken ${itemId} again since, as assignment ${item.assignment}`);
  }

  const state = item?.state ?? 'closed';
  const byAgent = item?.agent ? `, by ${item.agent}` : '';
  return refuse('not_held', `${agent} does not hold ${itemId}, which is ${state}${byAgent}`);
}
