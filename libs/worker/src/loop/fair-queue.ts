/** An entity past this limit is dropped. That loses no work, because a later poll finds the entity again. */
const MAX_ENTITIES_PER_OWNER = 10_000;

/**
 * The ids of the entities that may have work waiting for a worker. Owners take turns, so that one owner's backlog holds
 * up no other owner. Each owner's entities are taken in the order that they were added.
 */
export class FairQueue {
  /** The map's order is the order of the owners' turns, so the owner whose turn is next comes first. */
  private readonly idsByOwner = new Map<string, Set<string>>();
  private readonly ownerById = new Map<string, string>();

  has(id: string): boolean {
    return this.ownerById.has(id);
  }

  /** An entity that already waits under this owner keeps its place. One that waits under another owner is moved. */
  add(id: string, owner: string): void {
    if (this.ownerById.get(id) === owner) return;
    this.delete(id);

    const ids = this.idsByOwner.get(owner) ?? new Set();
    if (ids.size >= MAX_ENTITIES_PER_OWNER) return;
    ids.add(id);
    this.idsByOwner.set(owner, ids);
    this.ownerById.set(id, owner);
  }

  /**
   * Takes the next entity of the owner that has the fewest jobs running. An entity whose own job is running stays in
   * the queue, because an entity never has two jobs.
   */
  take(runningById: ReadonlyMap<string, { owner: string }>): { id: string; owner: string } | undefined {
    const jobCounts = new Map<string, number>();
    for (const { owner } of runningById.values()) jobCounts.set(owner, (jobCounts.get(owner) ?? 0) + 1);

    let best: { id: string; owner: string; jobCount: number } | undefined;
    for (const [owner, ids] of this.idsByOwner) {
      const jobCount = jobCounts.get(owner) ?? 0;
      if (best && best.jobCount <= jobCount) continue;
      const id = findFirstNotRunning(ids, runningById);
      if (id !== undefined) best = { id, owner, jobCount };
    }
    if (!best) return undefined;

    this.delete(best.id);
    this.moveOwnerToBack(best.owner);
    return { id: best.id, owner: best.owner };
  }

  /** Puts an owner behind the other owners that have as many jobs running. */
  moveOwnerToBack(owner: string): void {
    const ids = this.idsByOwner.get(owner);
    if (!ids) return;
    this.idsByOwner.delete(owner);
    this.idsByOwner.set(owner, ids);
  }

  clear(): void {
    this.idsByOwner.clear();
    this.ownerById.clear();
  }

  private delete(id: string): void {
    const owner = this.ownerById.get(id);
    if (owner === undefined) return;
    this.ownerById.delete(id);

    const ids = this.idsByOwner.get(owner);
    ids?.delete(id);
    if (ids?.size === 0) this.idsByOwner.delete(owner);
  }
}

function findFirstNotRunning(ids: Set<string>, runningById: ReadonlyMap<string, unknown>): string | undefined {
  for (const id of ids) {
    if (!runningById.has(id)) return id;
  }
  return undefined;
}
