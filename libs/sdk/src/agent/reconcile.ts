import { isAtRest, NEXT_STATES, ORDERS, type AgentState, type AgentSummary } from '@wakeline/domain';
import type { StateTransition } from './state-machine.js';

/** An operator's order that the agent's holder has yet to carry out. */
export type OpenOrder = NonNullable<AgentSummary['order']>;

export type HolderAction =
  | { type: 'none' }
  | { type: 'carry-out-order'; order: OpenOrder }
  | { type: 'stop-as-failed' }
  | { type: 'report-state'; state: AgentState };

/**
 * Decides how the process that holds an agent removes a difference between its own state and the state in the log. It
 * assumes that the process has reported all its transitions. The process is the authority on whether its work runs. The
 * log is the authority on orders, and on whether the agent has failed.
 *
 * `isBusy` says whether a start, stop, pause or resume is under way in the process.
 */
export function chooseHolderAction(
  logged: Pick<AgentSummary, 'state' | 'order'>,
  localState: AgentState,
  isBusy: boolean,
): HolderAction {
  const { order } = logged;
  if (order && mayBegin(order, localState, isBusy)) return { type: 'carry-out-order', order };

  // At rest means unknown, stopped or failed. The states that allow a stop are those in which work is under way.
  if (isAtRest(logged.state)) {
    const isStillWorking = ORDERS.stop.from.includes(localState);
    return { type: isStillWorking ? 'stop-as-failed' : 'none' };
  }

  if (isBusy || logged.state === localState) return { type: 'none' };
  if (localState !== 'unknown') return { type: 'report-state', state: localState };

  // This process has never started the agent. No transition leads to `unknown`, so it reports the nearest true state.
  return { type: 'report-state', state: logged.state === 'stopping' ? 'stopped' : 'failed' };
}

/** Only a stop may overtake an operation that is under way. */
function mayBegin({ verb }: OpenOrder, localState: AgentState, isBusy: boolean): boolean {
  return ORDERS[verb].from.includes(localState) && (!isBusy || verb === 'stop');
}

/**
 * Whether a transition follows from the state in the log. If it doesn't, an order or a timeout changed that state
 * first, and `chooseHolderAction` settles the difference.
 */
export function isReportable({ from, to }: StateTransition, loggedState: AgentState): boolean {
  return from === loggedState || (to === 'starting' && isAtRest(loggedState));
}

/** The fewest allowed transitions that lead from one state to another. It is empty if there is no such path. */
export function shortestPath(from: AgentState, to: AgentState): StateTransition[] {
  // This is a breadth-first search, because a loop over a Map also visits the entries that are added during the loop.
  const pathTo = new Map<AgentState, StateTransition[]>([[from, []]]);
  for (const [state, path] of pathTo) {
    for (const next of NEXT_STATES[state]) {
      if (!pathTo.has(next)) pathTo.set(next, [...path, { from: state, to: next }]);
    }
  }
  return pathTo.get(to) ?? [];
}
