// What the checks of workflows know about one run, and the questions that several of them ask about it.
import type { StepCall, StoredEvent } from '../../history.js';
import { EVENTS_WITHOUT_PROGRESS, MAX_LOST_WORKERS, outcomeOf } from '../check-runs.js';
import { eventsNamed, nameOf } from '../stored-events.js';

/** One run of a workflow, which may be a parent or a child. */
export interface WorkflowTrace {
  id: string;
  events: StoredEvent[];
  /** The calls of the run's steps and compensations, in the order in which they began. */
  calls: StepCall[];
}

export function stepOf({ event }: StoredEvent): string {
  return String(event.data.step);
}

/** Events hold a workflow's values as JSON text. */
export function parseValue(json: unknown): unknown {
  return typeof json === 'string' ? JSON.parse(json) : undefined;
}

export function endOf({ events }: WorkflowTrace): StoredEvent | undefined {
  return eventsNamed(events, 'terminated')[0];
}

/** For example, `cancelled` or `failed: rejected`. It is undefined if the run has not ended. */
export function finalOutcomeOf(trace: WorkflowTrace): string | undefined {
  const end = endOf(trace);
  return end && outcomeOf(end);
}

export function succeededAttemptsOf({ events }: WorkflowTrace): StoredEvent[] {
  return eventsNamed(events, 'attempted').filter(({ event }) => event.data.status === 'succeeded');
}

/** The result that the log has for a step. */
export function resultOf(trace: WorkflowTrace, step: string): unknown {
  return parseValue(succeededAttemptsOf(trace).find((attempted) => stepOf(attempted) === step)?.event.data.output);
}

/** Whether so many leases expired in a row that Wakeline may give the run up. Faults may fail a run in no other way. */
export function mayBeGivenUp({ events }: WorkflowTrace): boolean {
  let lostInARow = 0;
  for (const stored of events) {
    if (stored.event.data.trigger === 'lease_expired') lostInARow++;
    else if (!EVENTS_WITHOUT_PROGRESS.includes(nameOf(stored))) lostInARow = 0;
    if (lostInARow >= MAX_LOST_WORKERS) return true;
  }
  return false;
}
