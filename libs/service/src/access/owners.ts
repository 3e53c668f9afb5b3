import { notFound, type Action } from '@wakeline/domain';
import { isTombstoned, logSubject, parseEntry, type Log } from '@wakeline/log';
import { LRUCache } from 'lru-cache';

/** Who owns an entity, and whether it still exists: from the log itself, so that no view's lag shows a deleted one. */
export class Owners {
  private readonly known = new LRUCache<string, string>({ max: 100_000 });

  constructor(private readonly log: Log) {
    log.on('doubt', () => this.known.clear());
  }

  async checkExists({ kind, id = '' }: Action): Promise<void> {
    const last = await this.log.last(logSubject(kind, id));
    if (!last || isTombstoned(last)) throw notFound(kind, id);
  }

  /** The first event that is left names it, be that the one that made it or its tombstone. */
  async of({ kind, id = '' }: Action): Promise<string> {
    const subject = logSubject(kind, id);
    const known = this.known.get(subject);
    if (known !== undefined) return known;
    for await (const entry of this.log.walk(subject, 0)) {
      const owner = parseEntry(entry)?.event.data.owner;
      if (typeof owner !== 'string') break;
      this.known.set(subject, owner);
      return owner;
    }
    throw notFound(kind, id);
  }
}
