import { KINDS, type Kind } from '@wakeline/domain';
import { isTombstone, logSubject, parseEntry, type Entry, type Log } from '@wakeline/log';

const ERASABLE = KINDS.filter((kind: Kind) => kind.erasure).map(({ name }) => name);

/** The kind of a subject's entity, if that kind has a tombstone. */
export function erasableKind(subject: string): string | undefined {
  return ERASABLE.find((kind) => subject.startsWith(logSubject(kind, '')));
}

/** The revision of an entry that is its entity's tombstone. */
export function tombstoneRevision(entry: Entry): number | undefined {
  const kind = erasableKind(entry.subject);
  const event = kind && parseEntry(entry)?.event;
  return event && isTombstone(kind, event) ? event.revision : undefined;
}

/** Where entities were deleted. */
export class Tombstones {
  /** By subject. */
  readonly positions = new Map<string, number>();
  last = 0;

  take(entry: Entry): void {
    if (tombstoneRevision(entry) === undefined || this.positions.has(entry.subject)) return;
    this.positions.set(Buffer.from(entry.subject).toString(), entry.position);
    this.last = Math.max(this.last, entry.position);
  }

  /** Takes those that a log has after a position. A delete that comes while a log is read erases what is still ahead. */
  async readAfter(log: Log, position: number): Promise<this> {
    for (const filter of ERASABLE.map((kind) => logSubject(kind, '*'))) {
      // The filter's own end: up to the log's, a reader would wait for an event that may never come.
      const end = (await log.last(filter))?.position ?? 0;
      for await (const entries of log.readRange(position, end, filter)) for (const entry of entries) this.take(entry);
    }
    return this;
  }

  /** Whether an entity was deleted after a position. */
  follow(subject: string, position: number): boolean {
    return position < (this.positions.get(subject) ?? 0);
  }
}
