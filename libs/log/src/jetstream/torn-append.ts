import type { EventStore } from '../event-store.js';

/** The events of an append that are still to be stored, and the position that they must follow. */
interface Remainder {
  bodies: readonly Uint8Array[];
  expected: number;
}

/**
 * A stream with one copy checks its storage limit again for each message while it commits a batch. So the batch that
 * reaches the limit is torn: the server keeps its first messages, and refuses the others (seen on nats-server 2.15.1).
 * This returns what a torn append lacks, or nothing if the log has all of the append or none of it.
 */
export async function remainderOfTornAppend(
  events: EventStore,
  subject: string,
  bodies: readonly Uint8Array[],
  expected: number,
): Promise<Remainder | undefined> {
  let storedCount = 0;
  let position = expected;
  for await (const entry of events.walk(subject, expected)) {
    const body = bodies[storedCount];
    if (!body || Buffer.compare(body, entry.body) !== 0) return undefined;
    storedCount++;
    position = entry.position;
  }
  const isTorn = storedCount > 0 && storedCount < bodies.length;
  return isTorn ? { bodies: bodies.slice(storedCount), expected: position } : undefined;
}
