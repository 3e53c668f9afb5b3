import { WakelineError } from '@wakeline/domain';

const MAX_WAITING = 1024;

/** Runs the work for one key in the order that it came, so that a replica never races itself. */
export class Turns<Task> {
  private readonly lines = new Map<string, { last: Promise<unknown>; waiting: Task[] }>();

  /** The work is given its line: its own task, and then those that wait behind it. */
  async take<T>(key: string, task: Task, work: (line: readonly Task[]) => Promise<T>): Promise<T> {
    const line = this.lines.get(key) ?? { last: Promise.resolve(), waiting: [] };
    if (line.waiting.length >= MAX_WAITING) {
      throw new WakelineError(
        'rate_limited',
        `${MAX_WAITING} commands already wait for this entity; try again shortly`,
      );
    }
    this.lines.set(key, line);
    line.waiting.push(task);
    const begin = async (): Promise<T> => {
      try {
        return await work(line.waiting);
      } finally {
        line.waiting.shift();
        if (line.waiting.length === 0) this.lines.delete(key);
      }
    };
    return (line.last = line.last.then(begin, begin));
  }
}
