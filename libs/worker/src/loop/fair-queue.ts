/** Polling finds again whatever is past this, once the owner's queue has room. */
const MAX_PER_OWNER = 10_000;

/** Entities that may have work waiting. Owners take turns, and each owner's entities go in the order that they came. */
export class FairQueue {
  /** Each owner's entities. The owner whose turn is next comes first. */
  private readonly queues = new Map<string, Set<string>>();
  private readonly owners = new Map<string, string>();

  has(id: string): boolean {
    return this.owners.has(id);
  }

  /** An entity that already waits under this owner keeps its place. */
  add(id: string, owner: string): void {
    if (this.owners.get(id) === owner) return;
    this.delete(id);
    const queue = this.queues.get(owner) ?? new Set();
    if (queue.size >= MAX_PER_OWNER) return;
    this.queues.set(owner, queue.add(id));
    this.owners.set(id, owner);
  }

  /** Takes the next entity of the owner that has the least work running. An entity that is itself running stays. */
  take(running: ReadonlyMap<string, { owner: string }>): { id: string; owner: string } | undefined {
    const loads = new Map<string, number>();
    for (const { owner } of running.values()) loads.set(owner, (loads.get(owner) ?? 0) + 1);

    let next: { id: string; owner: string; load: number } | undefined;
    for (const [owner, queue] of this.queues) {
      const load = loads.get(owner) ?? 0;
      if (next && next.load <= load) continue;
      const id = firstIdle(queue, running);
      if (id !== undefined) next = { id, owner, load };
    }
    if (!next) return undefined;
    this.delete(next.id);
    this.sendToBack(next.owner);
    return { id: next.id, owner: next.owner };
  }

  /** Puts an owner behind the others that have as much work running. */
  sendToBack(owner: string): void {
    const queue = this.queues.get(owner);
    if (!queue) return;
    this.queues.delete(owner);
    this.queues.set(owner, queue);
  }

  clear(): void {
    this.queues.clear();
    this.owners.clear();
  }

  private delete(id: string): void {
    const owner = this.owners.get(id);
    if (owner === undefined) return;
    this.owners.delete(id);
    const queue = this.queues.get(owner);
    queue?.delete(id);
    if (queue?.size === 0) this.queues.delete(owner);
  }
}

function firstIdle(queue: Set<string>, running: ReadonlyMap<string, unknown>): string | undefined {
  for (const id of queue) if (!running.has(id)) return id;
  return undefined;
}
