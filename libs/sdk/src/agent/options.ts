import { Id, Register, validate, WakelineError } from '@wakeline/domain';
import type { AgentState, Capability, OrderVerb, Trigger } from '@wakeline/domain';
import type { z } from 'zod';

/** The options of `new Agent()`: who the agent is, and the hooks that control its work. */
export interface AgentOptions {
  /** The id by which Wakeline knows the agent, such as `scout-1`. Only one process at a time can attach with an id. */
  id: string;
  /** What the agent is, such as `scout`. It never changes for an id. */
  name: string;
  /** The version of the agent's code. */
  version: string;
  /** What the agent can do. Others can find the agent by these. */
  capabilities?: Capability[];
  /** Labels by which others can find the agent, such as `{ team: 'search' }`. */
  labels?: Record<string, string>;
  /** Has Wakeline retire the agent once it has ended and been idle for `retireAfterMs`. */
  ephemeral?: boolean;
  /** How long an ephemeral agent stays listed after it has ended. 10 minutes by default. */
  retireAfterMs?: number;
  /** Begins the agent's work, while the agent is `starting`. If this hook fails, it must undo its own part. */
  onStart?: Hook;
  /**
   * Ends the work, while the agent is `stopping`. It also runs after a failed pause or resume, and after a lost lease.
   */
  onStop?: Hook;
  /** Suspends the work. The agent is `running` until this hook returns. */
  onPause?: Hook;
  /** Continues the work. The agent is `paused` until this hook returns. */
  onResume?: Hook;
  /**
   * Runs before each heartbeat and for each readiness probe, while the agent is running. Before a heartbeat, the check
   * fails if it takes longer than a sixth of the lease's TTL.
   */
  checkHealth?: HealthCheck;
  /** Functions that are called for each transition. `agent.onStateChange()` adds more later. */
  observers?: Observer[];
  /** Called while the agent is attached, when the capabilities change of any agent that its token may read. */
  onCapabilities?: CapabilityObserver;
  /** Takes the agent's log lines. By default they go to stderr, as JSON. */
  logger?: Logger;
}

/** Where log lines go. A pino logger fits, and so does any object with these three methods. */
export type Logger = Record<'info' | 'warn' | 'error', (fields: object, message: string) => void>;

/** A hook's second argument, which says why the hook is being run. */
export interface Order {
  /** What the agent is to do: `start`, `stop`, `pause` or `resume`. */
  verb: OrderVerb;
  /**
   * Who wants it: the operator who gave the order, or the `by` of a call in this process, which is `local` by default.
   * It is `wakeline` when the SDK itself runs the hook, as after a lost lease.
   */
  by: string;
  /** The reason that was given, if any. */
  reason: string | undefined;
}

/**
 * Your function that starts, stops, pauses or resumes an agent's work. It may be async. If it throws, the agent fails.
 * The signal aborts when the caller's signal does, when an order times out, or when a stop overtakes the hook.
 *
 * @example
 * const onStart: Hook = (signal, { by }) => queue.subscribe({ signal, label: `started by ${by}` });
 */
export type Hook = (signal: AbortSignal, order: Order) => unknown;

/**
 * Your check that a running agent is healthy. It may be async, and it passes unless it throws or returns `false`. The
 * signal aborts when the check has taken too long.
 */
export type HealthCheck = (signal: AbortSignal) => unknown;

/** Your function that is called after each transition of an agent. If it throws, the error is only logged. */
export type Observer = (from: AgentState, to: AgentState) => unknown;

/**
 * Your function that is called with an agent's id and all of its capabilities, when those have changed. The agent may
 * be this one or another. An agent that was retired has no capabilities.
 */
export type CapabilityObserver = (agent: string, capabilities: Capability[]) => unknown;

/** What an agent's history records about a transition, besides the two states. */
export interface MoveOptions {
  /** Why the transition happens, for people to read. */
  reason?: string | undefined;
  /** What caused the transition: `report`, which is the default, `exit`, `signal` or `restart`. */
  trigger?: Trigger | undefined;
}

/** The options of an agent's `start`, `stop`, `pause` and `resume`. */
export interface OperationOptions extends MoveOptions {
  /** Aborts the call, which then rejects with `timeout`. An abort during the hook also leaves the agent failed. */
  signal?: AbortSignal | undefined;
  /** Who wants the operation. The hook gets it as `order.by`. It is `local` by default. */
  by?: string | undefined;
}

/** The options that are registered with Wakeline: the name, the version, the capabilities and so on. */
export type AgentProfile = z.output<typeof Register>;

/** Throws a `validation` error for the first option that is not valid. Returns a copy of the agent's profile. */
export function validateAgentOptions(options: AgentOptions): AgentProfile {
  const {
    id,
    onStart,
    onStop,
    onPause,
    onResume,
    checkHealth,
    onCapabilities,
    observers = [],
    logger,
    ...profile
  } = options;
  validate(Id, id, 'id');

  const callbacks = { onStart, onStop, onPause, onResume, checkHealth, onCapabilities };
  for (const [name, callback] of Object.entries(callbacks)) {
    if (callback !== undefined) checkIsFunction(name, callback);
  }
  observers.forEach((observer) => checkIsFunction('An observer', observer));
  if (logger) {
    for (const level of ['info', 'warn', 'error'] as const) checkIsFunction(`logger.${level}`, logger[level]);
  }

  return validate(Register, profile);
}

function checkIsFunction(name: string, value: unknown): void {
  if (typeof value !== 'function') throw new WakelineError('validation', `${name} must be a function`);
}
