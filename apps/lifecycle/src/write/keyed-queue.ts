import { WakelineError } from '@wakeline/domain';

/** @limit load The commands that wait for one entity in one replica. Further commands get 429. */
const MAX_QUEUED = 1024;

interface Queue<Item> {
  /** The work of the newest item, which the next item waits for. */
  lastWork: Promise<unknown>;
  waiting: Item[];
  size: number;
}

/** Runs the work for one key in the order that it came, so that a replica never races itself. */
export class KeyedQueue<Item> {
  private readonly queues = new Map<string, Queue<Item>>();

  /** The work is given the items that wait behind its own. That list grows as more items come. */
  async run<Result>(key: string, item: Item, work: (queued: readonly Item[]) => Promise<Result>): Promise<Result> {
    const queue = this.queues.get(key) ?? { lastWork: Promise.resolve(), waiting: [], size: 0 };
    if (queue.size >= MAX_QUEUED) {
      throw new WakelineError('rate_limited', `${MAX_QUEUED} commands already wait for this entity; try again shortly`);
    }
    this.queues.set(key, queue);
    queue.waiting.push(item);
    queue.size++;

    const begin = async (): Promise<Result> => {
      queue.waiting.shift();
      try {
        return await work(queue.waiting);
      } finally {
        queue.size--;
        if (queue.size === 0) this.queues.delete(key);
      }
    };
    const result = queue.lastWork.then(begin, begin);
    queue.lastWork = result;
    return result;
  }
}
