import { canonical, eventType, run, type Called } from '@wakeline/domain';
import { logSubject, parseEntry, type Log } from '@wakeline/log';

const CALLED = eventType(run.name, 'called');

/**
 * Whether a run's history has this model call: one with its key under the same lease, or the very same report. A run's
 * state has no room for every key, so this reads the history. A worker that numbers its reports needs no such read.
 */
export async function isCallRecorded(
  log: Log,
  id: string,
  { lease, ...call }: Called & { lease: string },
): Promise<boolean> {
  const subject = logSubject(run.name, id);
  const last = await log.last(subject);
  for await (const entries of log.readRange(0, last?.position ?? 0, subject)) {
    for (const entry of entries) {
      const event = parseEntry(entry)?.event;
      if (event?.type !== CALLED || event.data.key !== call.key) continue;
      if (event.causationid === lease || canonical({ ...event.data, phase: undefined }) === canonical(call))
        return true;
    }
  }
  return false;
}
