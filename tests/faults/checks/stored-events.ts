// Helpers for the fault suite's checks. Most checks read raw events, so that a bug in a fold can't hide from them.
import type { CloudEvent } from '@wakeline/domain';
import type { Log } from '@wakeline/log';
import type { StoredEvent, Violation } from '../history.js';

export type ReportViolation = (rule: string, detail: string) => void;

/** Returns a function that adds to `violations`, with `subject` at the beginning of each detail. */
export function reporterFor(subject: string, violations: Violation[]): ReportViolation {
  return (rule, detail) => {
    violations.push({ rule, detail: `${subject}: ${detail}` });
  };
}

export async function readLog(log: Log): Promise<StoredEvent[]> {
  const events: StoredEvent[] = [];
  for await (const entries of log.readRange(0, await log.end())) {
    for (const { position, body } of entries) {
      events.push({ position, event: JSON.parse(Buffer.from(body).toString()) as CloudEvent });
    }
  }
  return events;
}

export function groupBy<T>(items: readonly T[], keyOf: (item: T) => string): Map<string, T[]> {
  const groups = new Map<string, T[]>();
  for (const item of items) {
    const key = keyOf(item);
    const group = groups.get(key);
    if (group) group.push(item);
    else groups.set(key, [item]);
  }
  return groups;
}

/** For example, `claimed` for an event of the type `wakeline.run.claimed.v1`. */
export function nameOf({ event }: StoredEvent): string {
  return event.type.split('.')[2] ?? '';
}

export function eventsNamed(events: readonly StoredEvent[], name: string): StoredEvent[] {
  return events.filter((stored) => nameOf(stored) === name);
}

export function timeMsOf({ event }: StoredEvent): number {
  return Date.parse(event.time);
}
