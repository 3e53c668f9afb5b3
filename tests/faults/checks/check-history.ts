import type { History, ObservedRun, StoredEvent, Violation } from '../history.js';
import { checkBoard } from './check-boards.js';
import { checkCommands } from './check-commands.js';
import { checkConversations } from './check-conversations.js';
import { checkLedger } from './check-ledger.js';
import { checkRuns } from './check-runs.js';
import { checkSchedules, scheduledRunsOf } from './check-schedules.js';
import { checkSpending } from './check-spending.js';
import { checkSuccessions } from './check-successions.js';
import { checkWorkflows } from './workflows/check-workflows.js';

/** Runs every check that needs only the records of a finished fault run, and no live cluster. */
export function checkHistory(history: History): Violation[] {
  const { stored, calls, runs, schedules } = history;
  const scheduledRuns = scheduledRunsOf(schedules, stored);
  return [
    ...checkCommands(history.operations, stored),
    ...checkConversations(history.talks, stored, calls),
    ...checkRuns([...runs, ...scheduledRuns], stored, history.executions, calls),
    ...checkSchedules(schedules, stored),
    ...checkWorkflows(history.workflows, stored, history.stepCalls),
    ...checkBoard(history.replies, stored, history.remote),
    ...checkSuccessions(history.successions),
    ...checkLedger(stored),
    ...checkSpending(history.spenders, stored),
    ...checkProgress(history, scheduledRuns),
  ];
}

/** A workload that got nothing done would pass all the other checks. */
function checkProgress(
  { stored: log, runs: clientRuns, workflows, spenders }: History,
  scheduledRuns: ObservedRun[],
): Violation[] {
  const details: string[] = [];
  if (!log.some(({ event }) => event.data.outcome === 'completed')) details.push('no turn was completed');
  if (!hasAnySucceeded(clientRuns, log)) details.push("no client's run succeeded");
  if (!hasAnySucceeded(scheduledRuns, log)) details.push('no scheduled run succeeded');
  if (!hasAnySucceeded(workflows, log)) details.push('no workflow succeeded');
  if (!log.some(({ event }) => event.type === 'wakeline.board.merged.v1')) details.push('no bundle was merged');
  const proxiedCalls = spenders.flatMap(({ calls }) => calls);
  if (!proxiedCalls.some(({ outcome }) => outcome === 'succeeded')) details.push('no proxied call succeeded');
  if (!spenders.some(({ wasRefused }) => wasRefused)) details.push('no budget was used up');
  return details.map((detail) => ({ rule: 'no answer', detail }));
}

function hasAnySucceeded(runs: { id: string }[], log: StoredEvent[]): boolean {
  const sources = new Set(runs.map(({ id }) => `/runs/${id}`));
  return log.some(({ event }) => sources.has(event.source) && event.data.outcome === 'succeeded');
}
