import type { WorkCandidate } from '@wakeline/worker';

/**
 * The queued runs that have a throttle, as the latest poll found them. A long queue behind a full throttle must not cost
 * a refused claim for each of its runs. So each throttle's runs are offered one at a time, oldest first.
 */
export class ThrottledRuns {
  private readonly queuesByKey = new Map<string, Set<string>>();
  private readonly runsById = new Map<string, WorkCandidate & { key: string }>();

  clear(): void {
    this.queuesByKey.clear();
    this.runsById.clear();
  }

  /** Returns whether the run is the first of its key. */
  add(key: string, candidate: WorkCandidate): boolean {
    const queue = this.queuesByKey.get(key) ?? new Set();
    this.queuesByKey.set(key, queue.add(candidate.id));
    this.runsById.set(candidate.id, { ...candidate, key });
    return queue.size === 1;
  }

  /** Call it once a claim has shown that the run no longer waits for its throttle. Returns the run that is next. */
  remove(id: string): WorkCandidate | undefined {
    const { key } = this.runsById.get(id) ?? {};
    if (key === undefined) return undefined;

    this.runsById.delete(id);
    this.queuesByKey.get(key)?.delete(id);
    return this.firstOf(key);
  }

  firstOf(key: string): WorkCandidate | undefined {
    const [id] = this.queuesByKey.get(key) ?? [];
    return id === undefined ? undefined : this.runsById.get(id);
  }
}
