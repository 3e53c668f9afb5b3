import { LRUCache } from 'lru-cache';

/** A rate limiter, with one token bucket for each key. */
export class RateLimiter {
  private readonly levels = new LRUCache<string, { level: number; atMs: number }>({ max: 100_000 });

  constructor(
    private readonly perSecond: number,
    private readonly burst: number,
  ) {}

  /** Takes a token if the key's bucket has one, and says whether it did. */
  take(key: string, nowMs = performance.now()): boolean {
    const level = this.levelOf(key, nowMs);
    if (level < 1) return false;
    this.levels.set(key, { level: level - 1, atMs: nowMs });
    return true;
  }

  isEmpty(key: string, nowMs = performance.now()): boolean {
    return this.levelOf(key, nowMs) < 1;
  }

  private levelOf(key: string, nowMs: number): number {
    const bucket = this.levels.get(key);
    if (!bucket) return this.burst;
    return Math.min(this.burst, bucket.level + ((nowMs - bucket.atMs) * this.perSecond) / 1000);
  }
}
