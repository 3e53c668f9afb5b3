import { KINDS, type Kind } from '@wakeline/domain';
import { advance, link as linkToChain, type Entity, type Entry, type Fault, type Link } from '@wakeline/log';
import { TombstoneIndex } from './tombstones.js';

export interface ReplayedEntity {
  /** It is `undefined` if the subject names no known kind. */
  kind: Kind | undefined;
  /** The entity as of its last valid event. */
  entity?: Entity;
  /** The first entry that was not a valid next event. The entity's later entries are ignored. */
  fault?: Fault;
}

/**
 * Rebuilds the state of every entity in memory, in one pass over a log or a backup, and checks each entity's hash chain
 * on the way. `verify` and `restore` use it.
 */
export class Replay {
  /** By the entity's subject, which is `wakeline.log.<kind>.<id>`. */
  readonly subjects = new Map<string, ReplayedEntity>();
  readonly tombstones = new TombstoneIndex();
  /** The position of the last entry that was applied. */
  position = 0;
  entryCount = 0;
  private sortedSubjects: string[] = [];

  /** Applies the log's next entry. Returns the parsed event, as a link of its entity's chain, if the entry is valid. */
  apply(entry: Entry): Link | undefined {
    this.position = entry.position;
    this.entryCount++;

    const replayed = this.subjects.get(entry.subject) ?? this.addSubject(entry.subject);
    if (replayed.fault) return undefined;
    const link = linkToChain(entry, replayed.entity?.head);
    if ('fault' in link) {
      replayed.fault = link;
      return undefined;
    }

    if (link.change.name === replayed.kind?.erasure?.tombstone) this.tombstones.addIfTombstone(entry);
    if (replayed.kind) replayed.entity = advance(replayed.kind, replayed.entity, link);
    return link;
  }

  /** Yields the entities whose subjects sort after `after` and no later than `through`, in that order. */
  *entitiesBetween(after: string, through: string): Generator<[subject: string, replayed: ReplayedEntity]> {
    if (this.sortedSubjects.length < this.subjects.size) this.sortedSubjects = [...this.subjects.keys()].sort();

    const start = firstIndexAfter(this.sortedSubjects, after);
    const end = firstIndexAfter(this.sortedSubjects, through);
    for (const subject of this.sortedSubjects.slice(start, end)) {
      const replayed = this.subjects.get(subject);
      if (replayed) yield [subject, replayed];
    }
  }

  private addSubject(entrySubject: string): ReplayedEntity {
    // An entry's subject is a slice of a larger string. Keeping the slice, and not a copy, would keep all of that
    // alive.
    const subject = Buffer.from(entrySubject).toString();
    const kindName = subject.split('.')[2];
    const replayed = { kind: KINDS.find(({ name }) => name === kindName) };
    this.subjects.set(subject, replayed);
    return replayed;
  }
}

/** A binary search for the first string that sorts after `value`. */
function firstIndexAfter(sorted: readonly string[], value: string): number {
  let low = 0;
  let high = sorted.length;
  while (low < high) {
    const middle = (low + high) >> 1;
    if ((sorted[middle] ?? '') <= value) low = middle + 1;
    else high = middle;
  }
  return low;
}
