import { unchanged, type Change, type Decision } from './decision.js';

/** A decision that is owed at a time. A timer is part of the state, so its decision must leave a state without it. */
export interface Timer<C extends Change = Change> {
  dueMs: number;
  decide(): Decision<C>;
}

/** The decision of the timer that has been due for longest. Any others fire at later sweeps. */
export function fireTimer(timers: readonly Timer[], nowMs: number): Decision {
  const due = timers.filter(({ dueMs }) => dueMs <= nowMs);
  const [first] = due.sort((a, b) => a.dueMs - b.dueMs);
  return first ? first.decide() : unchanged;
}
