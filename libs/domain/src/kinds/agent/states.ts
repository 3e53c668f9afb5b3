// The agent's state machine: its states, the transitions between them, and the orders that each state accepts.
import { z } from 'zod';
import type { OrderVerb } from '../../core/index.js';

/** Every state that an agent can be in. */
export const AGENT_STATES = ['unknown', 'starting', 'running', 'paused', 'stopping', 'stopped', 'failed'] as const;
/** An agent's state, such as `running` or `failed`. */
export const AgentState = z.enum(AGENT_STATES);
export type AgentState = z.infer<typeof AgentState>;

/** The states that an agent may enter from each state. */
export const NEXT_STATES: Record<AgentState, readonly AgentState[]> = {
  unknown: ['starting', 'failed'],
  starting: ['running', 'stopping', 'failed'],
  running: ['paused', 'stopping', 'failed'],
  paused: ['running', 'stopping', 'failed'],
  stopping: ['stopped', 'failed'],
  stopped: ['starting'],
  failed: ['starting'],
};

/**
 * For each order: the states in which it may be given (`from`), the state that the agent enters at once, if any
 * (`during`), and the state that the agent is in once the holder has carried the order out (`goal`).
 */
export const ORDERS: Record<OrderVerb, { from: readonly AgentState[]; during?: AgentState; goal: AgentState }> = {
  start: { from: ['unknown', 'stopped', 'failed'], during: 'starting', goal: 'running' },
  stop: { from: ['starting', 'running', 'paused'], during: 'stopping', goal: 'stopped' },
  pause: { from: ['running'], goal: 'paused' },
  resume: { from: ['paused'], goal: 'running' },
};

/** Whether no work of the agent is under way: it is unknown, stopped or failed. */
export function isAtRest(state: AgentState): boolean {
  return ORDERS.start.from.includes(state);
}

/** Explains why a transition is not allowed. Returns undefined if it is allowed. */
export function whyNotTransition(id: string, from: AgentState, to: AgentState): string | undefined {
  if (NEXT_STATES[from].includes(to)) return undefined;
  return `${id} is ${from}; it can become ${joinWithOr(NEXT_STATES[from])}, not ${to}`;
}

/** Explains why an order can't be given in a state, and which orders can. Returns undefined if the order is allowed. */
export function whyNotOrder(id: string, state: AgentState, verb: OrderVerb): string | undefined {
  const { from } = ORDERS[verb];
  if (from.includes(state)) return undefined;

  const allowedVerbs = Object.entries(ORDERS)
    .filter(([, order]) => order.from.includes(state))
    .map(([allowedVerb]) => allowedVerb);
  const hint = allowedVerbs.length > 0 ? `. It would take the order ${allowedVerbs.join(' or ')}` : '';
  const nextStates = joinWithOr(NEXT_STATES[state]);
  return `${id} is ${state}, and can ${verb} only when ${joinWithOr(from)}; it can become ${nextStates}${hint}`;
}

/** Lists states as "a, b or c". */
function joinWithOr(states: readonly AgentState[]): string {
  const lastComma = /, (?=\w+$)/;
  return states.join(', ').replace(lastComma, ' or ');
}
