import { LOG_SUBJECT_PREFIX } from '@wakeline/domain';
import type { Entry } from '../entry.js';
import { logUnavailableError } from '../errors.js';
import type { Log } from './log.js';
import { LOG_STREAM } from './stream.js';
import { requireAllReplicas } from './replicas.js';

const MAX_CONCURRENT_SUBJECTS = 32;

/**
 * Makes entities readable again whose last message is damaged. NATS answers as if such an entity had no message, and it
 * can't delete the damaged message. So the entity's last readable event is moved to the end of the log, where NATS
 * finds it again. This returns how many events were moved. Each move leaves an empty position.
 */
export async function recoverHiddenEntities(log: Log): Promise<number> {
  const { state } = await log.manager.streams.info(LOG_STREAM, { subjects_filter: `${LOG_SUBJECT_PREFIX}>` });
  const subjects = Object.keys(state.subjects ?? {});

  let movedCount = 0;
  while (subjects.length > 0) {
    const batch = subjects.splice(-MAX_CONCURRENT_SUBJECTS);
    const hiddenEntries = await Promise.all(batch.map((subject) => findHiddenLastEntry(log, subject)));
    for (const entry of hiddenEntries) {
      if (entry && (await moveToEnd(log, entry))) movedCount++;
    }
  }
  return movedCount;
}

/** A subject's last readable entry, if NATS claims that the subject has no last entry. */
async function findHiddenLastEntry(log: Log, subject: string): Promise<Entry | undefined> {
  if (await log.last(subject)) return undefined;
  let last: Entry | undefined;
  for await (const entry of log.walk(subject, 0)) last = entry;
  return last;
}

async function moveToEnd(log: Log, { subject, body, position }: Entry): Promise<boolean> {
  // The erase below needs every node, and without the erase the event would be stored twice.
  await requireAllReplicas(log, LOG_STREAM);
  // The append expects position 0, because NATS takes the subject to be empty.
  const result = await log.append(subject, [body], 0);
  if (result === 'conflict') return false;
  if (result === 'unclear' && !(await log.last(subject))) {
    throw logUnavailableError(new Error('an append was not confirmed'));
  }
  await log.erase(position);
  return true;
}
