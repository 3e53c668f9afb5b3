import { z } from 'zod';
import { WakelineError } from '../../core/index.js';

/** The phases of a run, in the order in which the run goes through them. Entering a phase is an event of that name. */
export const PHASES = [
  'initialized',
  'loaded',
  'planning',
  'executing',
  'reflecting',
  'persisted',
  'terminated',
] as const;
/** The stage that a run has reached, such as `planning` or `executing`. */
export const Phase = z.enum(PHASES);
export type Phase = z.infer<typeof Phase>;

export function nextPhase(phase: Phase): Phase | undefined {
  return PHASES[PHASES.indexOf(phase) + 1];
}

export function isPhaseBefore(phase: Phase, other: Phase): boolean {
  return PHASES.indexOf(phase) < PHASES.indexOf(other);
}

/** A run was asked to enter a phase that it can't reach from its present phase. The error's code is `conflict`. */
export class LifecycleTransitionError extends WakelineError {
  override readonly name = 'LifecycleTransitionError';

  constructor(detail: string, options?: ErrorOptions) {
    super('conflict', detail, { ...options, reason: 'invalid_transition' });
  }
}
