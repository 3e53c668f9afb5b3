import type { StoredEvent } from '../../history.js';
import { THROTTLE } from '../../workloads/workflow-plan.js';
import { eventsNamed, nameOf, type ReportViolation } from '../stored-events.js';
import type { WorkflowTrace } from './workflow-trace.js';

const LEASE_ENDING_EVENTS = ['requeued', 'suspended', 'terminated'];
const WORK_EVENTS = ['attempted', 'awaited'];

/**
 * Checks that the throttle never had more leases in force than it allows, and that no throttled run worked under a lease
 * that the throttle had not admitted. A lease has its place from its `admitted` event to the event that ends the lease.
 */
export function checkThrottle(admissions: StoredEvent[], traces: WorkflowTrace[], report: ReportViolation): void {
  const throttledTraces = traces.filter(({ events }) => events[0]?.event.data.throttle);
  const endsByLease = new Map(throttledTraces.flatMap(leaseEndsOf));
  const admissionsByLease = new Map<string, number>();

  let holders: string[] = [];
  for (const { event, position } of admissions) {
    const lease = String(event.data.lease);
    if (admissionsByLease.has(lease)) continue;
    admissionsByLease.set(lease, position);
    holders = [...holders, lease].filter((holder) => (endsByLease.get(holder) ?? Infinity) > position);
    if (holders.length > THROTTLE.concurrency) {
      report('throttle exceeded', `${holders.length} leases were in force at ${position}`);
    }
  }

  for (const { id, events } of throttledTraces) {
    for (const { event, position } of events.filter((stored) => WORK_EVENTS.includes(nameOf(stored)))) {
      const admittedAt = admissionsByLease.get(event.causationid ?? '') ?? Infinity;
      if (admittedAt > position) report('throttle bypassed', `${id} worked at ${position}, and was not admitted`);
    }
  }
}

/** The id of each of a run's leases, with the position at which that lease ended. */
function leaseEndsOf({ events }: WorkflowTrace): [string, number][] {
  const endings = events.filter((stored) => LEASE_ENDING_EVENTS.includes(nameOf(stored)));
  return eventsNamed(events, 'claimed').map((claimed) => {
    const ending = endings.find(({ position }) => position > claimed.position);
    return [claimed.event.id, ending?.position ?? Infinity];
  });
}
