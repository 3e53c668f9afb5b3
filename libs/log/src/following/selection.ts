import { LOG } from '@wakeline/domain';
import { logSubject, type Entry } from '../entry.js';

/** The part of the log that a reader wants: all of it, one kind, or one entity of that kind. */
export interface Selection {
  kind?: string | undefined;
  /** An id is ignored unless `kind` is given too. */
  id?: string | undefined;
}

/** The selected entries after some position, and up to `through`. */
export interface Page {
  entries: Entry[];
  through: number;
}

/** A selection as a NATS subject filter. */
export function filterOf({ kind, id }: Selection): string {
  return kind === undefined ? `${LOG}>` : logSubject(kind, id ?? '*');
}

/** A selection as a test of a subject, for entries that are already in memory. */
export function matcherOf({ kind, id }: Selection): (subject: string) => boolean {
  const prefix = kind === undefined ? LOG : logSubject(kind, id ?? '');
  if (kind !== undefined && id !== undefined) return (subject) => subject === prefix;
  return (subject) => subject.startsWith(prefix);
}
