import { unchanged, type Change, type Decision, type DecisionContext } from './decision.js';

/**
 * A decision that an entity's state schedules for a later time. Lifecycle's sweeper fires a timer that is due.
 * Timers are computed from the state, so the decision must lead to a state without this timer, or it would fire again.
 */
export interface Timer<C extends Change = Change, Facts = unknown> {
  dueMs: number;
  /** The context has the values of the kind's `timerFacts`. */
  decide(context: DecisionContext<Facts>): Decision<C>;
}

/** Returns the decision of the timer that has been due for longest. The sweeper then asks again. */
export function fireTimer(timers: readonly Timer[], context: DecisionContext): Decision {
  const dueTimers = timers.filter(({ dueMs }) => dueMs <= context.nowMs);
  const [earliest] = dueTimers.sort((a, b) => a.dueMs - b.dueMs);
  return earliest ? earliest.decide(context) : unchanged;
}
