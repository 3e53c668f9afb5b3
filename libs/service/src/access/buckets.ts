import { LRUCache } from 'lru-cache';

/** A token bucket for each key. */
export class Buckets {
  private readonly levels = new LRUCache<string, { level: number; atMs: number }>({ max: 100_000 });

  constructor(
    private readonly perSecond: number,
    private readonly burst: number,
  ) {}

  take(key: string, nowMs = performance.now()): boolean {
    let bucket = this.levels.get(key);
    if (!bucket) this.levels.set(key, (bucket = { level: this.burst, atMs: nowMs }));
    const level = Math.min(this.burst, bucket.level + ((nowMs - bucket.atMs) * this.perSecond) / 1000);
    [bucket.level, bucket.atMs] = [level >= 1 ? level - 1 : level, nowMs];
    return level >= 1;
  }
}
