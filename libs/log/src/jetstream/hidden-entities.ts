import { LOG } from '@wakeline/domain';
import type { Entry } from '../entry.js';
import { logAway } from '../errors.js';
import type { Log } from './log.js';
import { STREAM } from './stream.js';
import { requireAllReplicas } from './replicas.js';

const SUBJECTS_AT_ONCE = 32;

/**
 * When an entity's last message is damaged, NATS answers as if the entity had no message, and it can't delete the
 * damaged one. So the entity's last readable event is moved to the end of the log, where NATS finds it again.
 * Returns how many events were moved. Each leaves an empty position.
 */
export async function recoverHiddenEntities(log: Log): Promise<number> {
  const { state } = await log.manager.streams.info(STREAM, { subjects_filter: `${LOG}>` });
  const subjects = Object.keys(state.subjects ?? {});
  let moved = 0;
  while (subjects.length > 0) {
    const some = subjects.splice(-SUBJECTS_AT_ONCE);
    for (const entry of await Promise.all(some.map((subject) => hiddenLastEntry(log, subject)))) {
      if (entry && (await moveToEnd(log, entry))) moved++;
    }
  }
  return moved;
}

async function hiddenLastEntry(log: Log, subject: string): Promise<Entry | undefined> {
  if (await log.last(subject)) return undefined;
  let last: Entry | undefined;
  for await (const entry of log.walk(subject, 0)) last = entry;
  return last;
}

async function moveToEnd(log: Log, { subject, body, position }: Entry): Promise<boolean> {
  // The erase below needs every node, and without the erase the event would be stored twice.
  await requireAllReplicas(log, STREAM);
  const appended = await log.append(subject, [body], 0);
  if (appended === 'conflict') return false;
  if (appended === 'unclear' && !(await log.last(subject))) throw logAway(new Error('an append was not confirmed'));
  await log.erase(position);
  return true;
}
