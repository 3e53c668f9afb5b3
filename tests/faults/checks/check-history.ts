import type { History, StoredEvent, Violation } from '../history.js';
import { checkBoard } from './check-boards.js';
import { checkCommands } from './check-commands.js';
import { checkConversations } from './check-conversations.js';
import { checkRuns } from './check-runs.js';
import { checkSuccessions } from './check-successions.js';

/** Runs every check that needs only the records of a finished fault run, and no live cluster. */
export function checkHistory(history: History): Violation[] {
  const { stored, calls } = history;
  return [
    ...checkCommands(history.operations, stored),
    ...checkConversations(history.talks, stored, calls),
    ...checkRuns(history.runs, stored, history.executions, calls),
    ...checkBoard(history.replies, stored, history.remote),
    ...checkSuccessions(history.successions),
    ...checkProgress(stored),
  ];
}

/** A workload that got nothing done would pass all the other checks. */
function checkProgress(log: StoredEvent[]): Violation[] {
  const details: string[] = [];
  if (!log.some(({ event }) => event.data.outcome === 'completed')) details.push('no turn was completed');
  if (!log.some(({ event }) => event.source.startsWith('/runs/') && event.data.outcome === 'succeeded')) {
    details.push('no run succeeded');
  }
  if (!log.some(({ event }) => event.type === 'wakeline.board.merged.v1')) details.push('no bundle was merged');
  return details.map((detail) => ({ rule: 'no answer', detail }));
}
