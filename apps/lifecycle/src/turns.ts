import { WakelineError } from '@wakeline/domain';

const MAX_WAITING = 1024;

/** Runs the work for one key in the order that it came, so that a replica never races itself. */
export class Turns {
  private readonly lines = new Map<string, { last: Promise<unknown>; waiting: number }>();

  async take<T>(key: string, work: () => Promise<T>): Promise<T> {
    const line = this.lines.get(key) ?? { last: Promise.resolve(), waiting: 0 };
    if (line.waiting >= MAX_WAITING) {
      throw new WakelineError(
        'rate_limited',
        `${MAX_WAITING} commands already wait for this entity; try again shortly`,
      );
    }
    this.lines.set(key, line);
    line.waiting++;
    const turn = line.last.then(work, work);
    line.last = turn;
    try {
      return await turn;
    } finally {
      if (--line.waiting === 0) this.lines.delete(key);
    }
  }
}
