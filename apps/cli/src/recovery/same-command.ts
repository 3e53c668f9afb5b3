import { parseEntry, type Entry } from '@wakeline/log';

/**
 * Whether an entry of the log is a further event of the command that produced the entry before it.
 * A command's events are stored all or none, so neither a backup nor a restore may end between them.
 */
export function continuesCommand(previous: Entry | undefined, entry: Entry): boolean {
  const isAdjacent = previous?.subject === entry.subject && previous.position + 1 === entry.position;
  if (!isAdjacent) return false;

  const earlier = parseEntry(previous)?.event;
  const later = parseEntry(entry)?.event;
  if (earlier?.commandid === undefined) return false;
  // Callers choose their commands' ids, so two callers may have used the same id.
  return earlier.commandid === later?.commandid && earlier.authid === later.authid;
}
