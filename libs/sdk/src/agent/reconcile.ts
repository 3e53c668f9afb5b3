import { atRest, NEXT, ORDERS, type AgentState, type AgentSummary } from '@wakeline/domain';
import type { Move } from './machine.js';

export type Step =
  | { do: 'nothing' }
  | { do: 'obey'; order: NonNullable<AgentSummary['order']> }
  | { do: 'halt' }
  | { do: 'report'; to: AgentState };

/**
 * What a holder does next, given that it has reported all its moves.
 * The process is the truth about its work; the log is the truth about orders, and about having failed.
 */
export function nextStep(logged: Pick<AgentSummary, 'state' | 'order'>, state: AgentState, busy: boolean): Step {
  const { order } = logged;
  if (order && ORDERS[order.verb].from.includes(state) && (!busy || order.verb === 'stop'))
    return { do: 'obey', order };
  if (atRest(logged.state)) return { do: ORDERS.stop.from.includes(state) ? 'halt' : 'nothing' };
  if (busy || logged.state === state) return { do: 'nothing' };
  if (state !== 'unknown') return { do: 'report', to: state };
  return { do: 'report', to: logged.state === 'stopping' ? 'stopped' : 'failed' };
}

/** Whether the log can take a move. If not, an order or a deadline came first, and `nextStep` sorts it out. */
export function fits({ from, to }: Move, logged: AgentState): boolean {
  return from === logged || (to === 'starting' && atRest(logged));
}

/** The shortest legal way from one state to another. */
export function route(from: AgentState, to: AgentState): Move[] {
  const routes = new Map<AgentState, Move[]>([[from, []]]);
  for (const [state, moves] of routes) {
    for (const next of NEXT[state]) if (!routes.has(next)) routes.set(next, [...moves, { from: state, to: next }]);
  }
  return routes.get(to) ?? [];
}
