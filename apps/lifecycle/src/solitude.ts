import { setTimeout as sleep } from 'node:timers/promises';
import type { Entity, Log } from '@wakeline/log';

const MOST_GATHER_MS = 20;

/**
 * Knows which cached entities are as the log has them, for as long as nobody else writes to it.
 * One read of the log's end then confirms any number of them, where each would need a read of its own.
 */
export class Solitude {
  /** Since `current` was begun, each event up to here has been this replica's own. */
  private through = 0;
  private current = new WeakSet<Entity>();
  private next: Promise<WeakSet<Entity>> | undefined;
  private reading: Promise<unknown> = Promise.resolve();
  private asked = 0;

  constructor(private readonly log: Pick<Log, 'end'>) {}

  appended(position: number): void {
    if (position === this.through + 1) this.through = position;
  }

  /** Those that are current, by a read that begins after this call. An entity that is loaded afterwards may be added. */
  confirm(): Promise<WeakSet<Entity>> {
    this.asked++;
    return (this.next ??= this.read());
  }

  private async read(): Promise<WeakSet<Entity>> {
    await this.reading;
    const [before, company] = [this.through, this.asked - 1];
    [this.next, this.asked] = [undefined, 0];
    const ending = this.log.end();
    // The more have shared this read, the longer the next waits for others. A lone caller never waits.
    const gather = (): unknown => company > 0 && sleep(Math.min(company, MOST_GATHER_MS));
    this.reading = ending.then(gather, () => undefined);
    const end = await ending;
    if (end < before || end > this.through) [this.current, this.through] = [new WeakSet(), end];
    return this.current;
  }
}
