import { Id, Register, validate, WakelineError } from '@wakeline/domain';
import type { AgentState, Capability, OrderVerb, Trigger } from '@wakeline/domain';
import type { z } from 'zod';

/** The part of pino's interface that an agent uses. */
export type Logger = Record<'info' | 'warn' | 'error', (fields: object, message: string) => void>;

/** Why a hook is being run. */
export interface Order {
  verb: OrderVerb;
  /** The caller that Wakeline recorded for the order, or `local` for a call in this process that names nobody. */
  by: string;
  reason: string | undefined;
}

/** The signal aborts when the caller's does, when an order's time is up, or when a stop overtakes the hook. */
export type Hook = (signal: AbortSignal, order: Order) => unknown;

/** It passes unless it throws or returns `false`. */
export type HealthCheck = (signal: AbortSignal) => unknown;

export type Observer = (from: AgentState, to: AgentState) => unknown;

/** An agent, this one or another, has other capabilities now. One that was retired has none. */
export type CapabilityObserver = (agent: string, capabilities: Capability[]) => unknown;

export interface AgentOptions {
  id: string;
  name: string;
  version: string;
  capabilities?: Capability[];
  labels?: Record<string, string>;
  /** Have Wakeline retire the agent some time after it ends. */
  ephemeral?: boolean;
  retireAfterMs?: number;
  onStart?: Hook;
  onStop?: Hook;
  onPause?: Hook;
  onResume?: Hook;
  checkHealth?: HealthCheck;
  observers?: Observer[];
  /** Called while it is attached, for the agents that its token may read. */
  onCapabilities?: CapabilityObserver;
  logger?: Logger;
}

export interface MoveOptions {
  reason?: string | undefined;
  /** What set the move off, for the history. */
  trigger?: Trigger | undefined;
}

export interface OperationOptions extends MoveOptions {
  signal?: AbortSignal | undefined;
  by?: string | undefined;
}

export type Profile = z.output<typeof Register>;

export const HOOK_OF = { start: 'onStart', stop: 'onStop', pause: 'onPause', resume: 'onResume' } as const;

/** Checks all options, and returns a copy of those that Wakeline registers. */
export function profileOf(options: AgentOptions): Profile {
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
  const functions = [
    ...Object.entries({ onStart, onStop, onPause, onResume, checkHealth, onCapabilities }).filter(
      ([, value]) => value !== undefined,
    ),
    ...observers.map((observer) => ['An observer', observer] as const),
    ...(logger ? (['info', 'warn', 'error'] as const).map((level) => [`logger.${level}`, logger[level]] as const) : []),
  ];
  for (const [name, value] of functions) {
    if (typeof value !== 'function') throw new WakelineError('validation', `${name} must be a function`);
  }
  return validate(Register, profile);
}
