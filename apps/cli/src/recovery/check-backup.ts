import { WakelineError } from '@wakeline/domain';
import { blobFaultOf, blobsOf, parseEntry, SystemChain, type Entry } from '@wakeline/log';
import { createProgressReporter } from '../progress.js';
import type { BackupArchive, RemovedMessages } from './archive.js';
import { continuesCommand } from './same-command.js';

/** Which of a backup's entries a restore writes. */
export interface RestoreRange {
  /** The last position to restore, or 0 if there is nothing to restore. */
  through: number;
  /** The foreign messages to leave out. Each may have been backed up before an admin removed it from the log. */
  removed: RemovedMessages;
}

/**
 * Reads every entry and blob that a restore would write, and throws at the first damage. `until` is a position or a
 * time after which nothing is restored. It never splits the events of one command.
 */
export async function checkBackup(archive: BackupArchive, until?: number | string): Promise<RestoreRange> {
  const untilMs = typeof until === 'string' ? Date.parse(until) : undefined;
  const reportProgress = createProgressReporter('checking the backup');
  const maxPosition = typeof until === 'number' ? await roundDownToWholeCommand(archive, until) : Infinity;

  const range: RestoreRange = { through: 0, removed: new Map() };
  const systemChain = new SystemChain();
  let previous: Entry | undefined;
  for await (const entries of archive.readEntries({ through: maxPosition })) {
    for (const entry of entries) {
      const isAfterUntil = untilMs !== undefined && timeMsOf(entry) > untilMs;
      if (isAfterUntil && !continuesCommand(previous, entry)) return range;
      previous = entry;

      // The system entity's event `removed` records that an admin has removed a foreign message from the log.
      const systemChange = systemChain.extend(entry)?.change;
      if (systemChange?.name === 'removed') {
        range.removed.set(Number(systemChange.data.position), String(systemChange.data.sha256));
      }

      for (const blob of blobsOf(entry)) {
        if (archive.manifest.missingBlobs.includes(blob.name)) continue;
        const fault = blobFaultOf(blob, await archive.readBlob(blob.name));
        if (fault) throw archive.damageError(`blobs/${blob.name}.gz`, `is not as it was written: ${fault}`);
      }
      range.through = entry.position;
    }
    reportProgress(range.through, archive.position);
  }
  return range;
}

/** It is `NaN` for an entry that is not a valid event, so such an entry is never too late. */
function timeMsOf(entry: Entry): number {
  return Date.parse(parseEntry(entry)?.event.time ?? '');
}

/** Returns `until`, unless that would split a command's events. Then it returns the position before that command. */
async function roundDownToWholeCommand(archive: BackupArchive, until: number): Promise<number> {
  if (until > archive.position) {
    const message = `--until ${until} is past the end of the backup, which is at position ${archive.position}`;
    throw new WakelineError('validation', message);
  }

  // No command spans two segments, so only a position inside a segment can split one.
  const segment = archive.manifest.segments.find(({ after, through }) => after < until && until < through);
  if (!segment) return until;

  let previous: Entry | undefined;
  let commandStart = 0;
  for await (const entries of archive.readEntries({ through: segment.through, firstSegment: segment })) {
    for (const entry of entries) {
      if (!continuesCommand(previous, entry)) commandStart = entry.position;
      if (entry.position > until) return Math.min(until, commandStart - 1);
      previous = entry;
    }
  }
  return until;
}
