import { z } from 'zod';
import { OrderVerb } from '../../core/index.js';

export const AGENT_STATES = ['unknown', 'starting', 'running', 'paused', 'stopping', 'stopped', 'failed'] as const;
export const AgentState = z.enum(AGENT_STATES);
export type AgentState = z.infer<typeof AgentState>;

export const NEXT: Record<AgentState, readonly AgentState[]> = {
  unknown: ['starting', 'failed'],
  starting: ['running', 'stopping', 'failed'],
  running: ['paused', 'stopping', 'failed'],
  paused: ['running', 'stopping', 'failed'],
  stopping: ['stopped', 'failed'],
  stopped: ['starting'],
  failed: ['starting'],
};

/** Where each order may be given, the state that it moves to at once, if any, and the state that it ends in. */
export const ORDERS: Record<OrderVerb, { from: readonly AgentState[]; during?: AgentState; goal: AgentState }> = {
  start: { from: ['unknown', 'stopped', 'failed'], during: 'starting', goal: 'running' },
  stop: { from: ['starting', 'running', 'paused'], during: 'stopping', goal: 'stopped' },
  pause: { from: ['running'], goal: 'paused' },
  resume: { from: ['paused'], goal: 'running' },
};

/** True while no work of the agent is under way. */
export function atRest(state: AgentState): boolean {
  return ORDERS.start.from.includes(state);
}

/** Says why a move is not allowed, or nothing if it is. */
export function whyNotMove(id: string, from: AgentState, to: AgentState): string | undefined {
  return NEXT[from].includes(to) ? undefined : `${id} is ${from}; it can become ${either(NEXT[from])}, not ${to}`;
}

export function whyNotOrder(id: string, state: AgentState, verb: OrderVerb): string | undefined {
  const { from } = ORDERS[verb];
  if (from.includes(state)) return undefined;
  const others = Object.entries(ORDERS).flatMap(([other, order]) => (order.from.includes(state) ? other : []));
  const instead = others.length > 0 ? `. It would take the order ${others.join(' or ')}` : '';
  return `${id} is ${state}, and can ${verb} only when ${either(from)}; it can become ${either(NEXT[state])}${instead}`;
}

function either(states: readonly AgentState[]): string {
  return states.join(', ').replace(/, (?=\w+$)/, ' or ');
}
