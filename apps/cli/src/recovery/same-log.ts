import { isTombstoned, sha256, SYSTEM_SUBJECT, systemEvent, type Log } from '@wakeline/log';
import type { Archive } from './archive.js';

/** Whether a log extends a backup. The proof is the backup's last message that no tombstone has erased. */
export async function extendsBackup(log: Log, archive: Archive): Promise<boolean> {
  const { last } = archive.manifest;
  if (!last || (await has(log, last.position, last.sha256))) return true;
  const deleted = new Set<string>();
  for await (const { subject, position, body } of archive.newestFirst()) {
    if (deleted.has(subject)) continue;
    const found = await has(log, position, sha256(body));
    if (found !== undefined) return found;
    const end = await log.last(subject);
    if (!end || !isTombstoned(end) || end.position <= archive.position) return false;
    deleted.add(subject);
  }
  return true;
}

/** After an accepted loss, entities go on from earlier events than a backup may have, and adding to it would fork them. */
export async function hasAcceptedLossSince(log: Log, position: number): Promise<boolean> {
  for await (const record of log.walk(SYSTEM_SUBJECT, position)) {
    if (systemEvent(record, 'accepted')?.lost) return true;
  }
  return false;
}

/** Whether the log has a message, or a record of having removed it. Nothing if its position is just empty. */
async function has(log: Log, position: number, digest: string): Promise<boolean | undefined> {
  const entry = await log.at(position);
  if (entry) return sha256(entry.body) === digest;
  for await (const record of log.walk(SYSTEM_SUBJECT, position)) {
    const removed = systemEvent(record, 'removed');
    if (removed?.position === position && removed.sha256 === digest) return true;
  }
  return undefined;
}
