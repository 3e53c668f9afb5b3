import type { StoredEvent, Violation } from '../history.js';
import { eventsNamed, groupBy, nameOf, reporterFor, type ReportViolation } from './stored-events.js';

/**
 * Checks every call and account in the log, whether of a proxy, a conversation or a run: each call has ended, and each
 * hold was taken once and charged once.
 */
export function checkLedger(log: readonly StoredEvent[]): Violation[] {
  const violations: Violation[] = [];
  for (const [source, events] of groupBy(log, ({ event }) => event.source)) {
    const report = reporterFor(source, violations);
    if (source.startsWith('/accounts/')) checkAccount(events, report);
    if (source.startsWith('/calls/') && isOpen(events)) report('open call', 'it never ended');
  }
  return violations;
}

function isOpen(events: readonly StoredEvent[]): boolean {
  return eventsNamed(events, 'opened').length > 0 && eventsNamed(events, 'closed').length === 0;
}

/** A charge with no amount is unconfirmed, and one charge with an amount may still replace it. */
function checkAccount(events: readonly StoredEvent[], report: ReportViolation): void {
  const statesByCall = new Map<string, 'held' | 'unconfirmed' | 'charged'>();
  let period: unknown;

  for (const stored of events) {
    const { data } = stored.event;
    const call = String(data.call);
    const state = statesByCall.get(call);
    if (nameOf(stored) === 'held') {
      // The holds of a period end with that period.
      if (data.period !== period) statesByCall.clear();
      period = data.period;
      if (state) report('held twice', `${call} is held again at ${stored.position}`);
      statesByCall.set(call, 'held');
    } else if (nameOf(stored) === 'charged') {
      const isReplaceable = state === 'held' || (state === 'unconfirmed' && data.amount !== undefined);
      if (!isReplaceable) report('charged with no hold', `${call} is charged at ${stored.position}`);
      statesByCall.set(call, data.amount ? 'charged' : 'unconfirmed');
    }
  }

  for (const [call, state] of statesByCall) {
    if (state === 'held') report('stuck hold', `${call} was never charged`);
  }
}
