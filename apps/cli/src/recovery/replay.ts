import { eventType, KINDS, type Kind } from '@wakeline/domain';
import { advance, link, parseEntry, sha256, type Entity, type Entry, type Fault, type Link } from '@wakeline/log';

export interface Replayed {
  kind: Kind | undefined;
  /** Its history as far as that is sound. */
  entity?: Entity;
  fault?: Fault;
  /** Its tombstone, if it has been erased. */
  erased?: Entity['head'];
}

/** Every entity of a log, folded in one pass over it. */
export class Replay {
  readonly subjects = new Map<string, Replayed>();
  position = 0;
  events = 0;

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
    const { kind } = own;
    const next = own.fault ?? link(entry, own.entity?.head);
    if ('fault' in next) own.fault = next;
    else if (kind) own.entity = advance(kind, own.entity, next);

    if (kind?.tombstone) {
      const event = 'fault' in next ? parseEntry(entry)?.event : next.event;
      // The events behind a tombstone may be gone, so a break before it is no fault.
      if (event?.type === eventType(kind.name, kind.tombstone)) {
        [own.fault, own.erased] = [
          undefined,
          { position: entry.position, revision: event.revision, hash: sha256(entry.body) },
        ];
      }
    }
    return 'fault' in next ? undefined : next;
  }
}
