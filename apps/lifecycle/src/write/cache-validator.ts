import type { Entity, EventStore } from '@wakeline/log';
import { sleep } from '../sleep.js';

const MAX_GATHER_MS = 20;

/**
 * Knows which cached entities are up to date, for as long as no other replica writes to the log. One read of the log's
 * end then confirms any number of entities, where each would otherwise need a read of its own.
 */
export class CacheValidator {
  private current = new WeakSet<Entity>();
  /** Since `current` was last emptied, each event up to this position has been appended by this replica. */
  private ownThrough = 0;
  private nextRead: Promise<WeakSet<Entity>> | undefined;
  private callersOfNextRead = 0;
  private previousRead: Promise<unknown> = Promise.resolve();

  constructor(private readonly events: Pick<EventStore, 'end'>) {}

  appended(position: number): void {
    if (position === this.ownThrough + 1) this.ownThrough = position;
  }

  /**
   * The entities that are up to date, as shown by a read that begins after this call. The caller may add an entity that
   * it loads afterwards.
   */
  currentEntities(): Promise<WeakSet<Entity>> {
    this.callersOfNextRead++;
    this.nextRead ??= this.read();
    return this.nextRead;
  }

  private async read(): Promise<WeakSet<Entity>> {
    await this.previousRead;
    const ownBefore = this.ownThrough;
    const otherCallers = this.callersOfNextRead - 1;
    this.nextRead = undefined;
    this.callersOfNextRead = 0;

    const reading = this.events.end();
    // The more callers have shared this read, the longer the next read waits for others. A lone caller never waits.
    const gather = (): unknown => (otherCallers > 0 ? sleep(Math.min(otherCallers, MAX_GATHER_MS)) : undefined);
    this.previousRead = reading.then(gather, () => undefined);

    const end = await reading;
    // An end that has gone back means a replaced log. An end beyond `ownThrough` may be another replica's event.
    const isOnlyOwn = end >= ownBefore && end <= this.ownThrough;
    if (!isOnlyOwn) {
      this.current = new WeakSet();
      this.ownThrough = end;
    }
    return this.current;
  }
}
