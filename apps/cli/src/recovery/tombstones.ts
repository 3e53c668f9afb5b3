import { isByRetentionRule, KINDS, type Kind } from '@wakeline/domain';
import { logSubject, tombstoneIn, type Entry, type Log } from '@wakeline/log';

/** The kinds whose entities can be deleted, such as `conversation`. */
const ERASABLE_KINDS = KINDS.filter((kind: Kind) => kind.erasure).map(({ name }) => name);

/**
 * Records where in the log entities were deleted. A tombstone is the event that marks an entity as deleted. The
 * entity's earlier events are then erased, so a tombstone explains why they are missing.
 */
export class TombstoneIndex {
  /** The position of each deleted entity's tombstone, by the entity's subject. */
  readonly positions = new Map<string, number>();
  /** The positions of the tombstones that retention rules have written. */
  readonly rulePositions = new Set<number>();
  /** The position of the latest tombstone, or 0 if there is none. */
  lastPosition = 0;

  addIfTombstone(entry: Entry): void {
    const tombstone = tombstoneIn(entry);
    if (!tombstone || this.positions.has(entry.subject)) return;
    // An entry's subject is a slice of a larger string. Keeping the slice, and not a copy, would keep all of that
    // alive.
    const subject = Buffer.from(entry.subject).toString();
    this.positions.set(subject, entry.position);
    if (isByRetentionRule(tombstone)) this.rulePositions.add(entry.position);
    this.lastPosition = Math.max(this.lastPosition, entry.position);
  }

  /**
   * Adds the tombstones that the log has after a position. A reader of a live log needs these, because a delete that
   * comes during the read erases events that the reader has not reached yet.
   */
  async addFromLog(log: Log, after: number): Promise<void> {
    for (const kind of ERASABLE_KINDS) {
      const subjectFilter = logSubject(kind, '*');
      // The read ends at the kind's own last entry. Up to the log's end, it would wait for an entry that may never
      // come.
      const lastEntry = await log.last(subjectFilter);
      for await (const entries of log.readRange(after, lastEntry?.position ?? 0, subjectFilter)) {
        for (const entry of entries) this.addIfTombstone(entry);
      }
    }
  }

  isDeletedAfter(subject: string, position: number): boolean {
    return position < (this.positions.get(subject) ?? 0);
  }
}

/** Returns the kind of a subject's entity, if entities of that kind can be deleted. */
export function erasableKindOf(subject: string): string | undefined {
  return ERASABLE_KINDS.find((kind) => subject.startsWith(logSubject(kind, '')));
}
