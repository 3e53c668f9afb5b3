import { KINDS, type Kind } from '@wakeline/domain';
import { advance, link, type Entity, type Entry, type Fault, type Link } from '@wakeline/log';
import { Tombstones } from './tombstones.js';

export interface Replayed {
  kind: Kind | undefined;
  /** Its history as far as that is sound. */
  entity?: Entity;
  fault?: Fault;
}

/** Every entity of a log, folded in one pass over it. */
export class Replay {
  readonly subjects = new Map<string, Replayed>();
  readonly tombstones = new Tombstones();
  position = 0;
  events = 0;
  private sorted: string[] = [];

  /** The subjects after one and up to another, in order. */
  *between(after: string, through: string): Generator<[string, Replayed]> {
    if (this.sorted.length < this.subjects.size) this.sorted = [...this.subjects.keys()].sort();
    for (let index = firstAfter(this.sorted, after); ; index++) {
      const subject = this.sorted[index];
      const replayed = subject !== undefined && subject <= through && this.subjects.get(subject);
      if (!replayed) return;
      yield [subject, replayed];
    }
  }

  /** Returns the entry's link, if it is a sound event. */
  take(entry: Entry): Link | undefined {
    this.position = entry.position;
    this.events++;
    let own = this.subjects.get(entry.subject);
    if (!own) {
      // A copy, since the subject is a slice that would keep a whole buffer alive.
      const subject = Buffer.from(entry.subject).toString();
      this.subjects.set(subject, (own = { kind: KINDS.find(({ name }) => subject.split('.')[2] === name) }));
    }
    const next = own.fault ?? link(entry, own.entity?.head);
    if ('fault' in next) return void (own.fault = next);
    if (next.change.name === own.kind?.erasure?.tombstone) this.tombstones.take(entry);
    if (own.kind) own.entity = advance(own.kind, own.entity, next);
    return next;
  }
}

function firstAfter(sorted: readonly string[], value: string): number {
  let low = 0;
  let high = sorted.length;
  while (low < high) {
    const middle = (low + high) >> 1;
    if ((sorted[middle] ?? '') <= value) low = middle + 1;
    else high = middle;
  }
  return low;
}
