import { eventType, system, SYSTEM_ID, type Cause } from '@wakeline/domain';
import { logSubject, parseEntry, type Entry } from './entry.js';
import { STREAM, type Log } from './log.js';

export const SYSTEM_SUBJECT = logSubject(system.name, SYSTEM_ID);

/** The stream's description from before a restore's first write until after its last. */
const RESTORING = 'A restore is under way';

export interface Restoration {
  underWay: boolean;
  /** The event that ended the last restore. */
  last: (Cause & { position: number }) | undefined;
}

/** The data of an entry that is the system's event of this name. */
export function systemEvent(entry: Entry, name: keyof typeof system.events): Record<string, unknown> | undefined {
  const event = entry.subject === SYSTEM_SUBJECT ? parseEntry(entry)?.event : undefined;
  return event?.type === eventType(system.name, name) ? event.data : undefined;
}

export async function readRestoration(log: Log): Promise<Restoration> {
  const { config } = await log.manager.streams.info(STREAM);
  let last: Restoration['last'];
  // Not by the chain: a foreign message on this one subject must not stop every command.
  for await (const entry of log.walk(SYSTEM_SUBJECT, 0)) {
    const id = systemEvent(entry, 'restored') && parseEntry(entry)?.event.id;
    if (id) last = { id, correlationId: id, position: entry.position };
  }
  return { underWay: config.description === RESTORING, last };
}

/** Changing the stream also makes every service doubt it, and so look again. */
export async function markRestoring(log: Log, underWay: boolean): Promise<void> {
  await log.manager.streams.update(STREAM, { description: underWay ? RESTORING : '' });
}
