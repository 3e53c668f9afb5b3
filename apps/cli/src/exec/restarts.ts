const MAX_DELAY_MS = 30_000;
/** A run this long was no part of a crash loop. */
const STEADY_MS = 60_000;

export interface RestartPolicy {
  restart: 'never' | 'on-failure' | 'always';
  maxRestarts: number;
  backoffMs: number;
}

/** Decides whether a program that ended by itself runs again, and when. */
export class Restarts {
  inARow = 0;

  constructor(private readonly policy: RestartPolicy) {}

  /** The wait before the next run, in milliseconds. */
  after(succeeded: boolean, ranMs: number): number | 'finished' | 'crash_loop' {
    const { restart, maxRestarts, backoffMs } = this.policy;
    if (restart === 'never' || (succeeded && restart === 'on-failure')) return 'finished';
    if (ranMs >= STEADY_MS) this.inARow = 0;
    if (this.inARow >= maxRestarts) return 'crash_loop';
    return Math.min(backoffMs * 2 ** Math.min(this.inARow++, 30), MAX_DELAY_MS);
  }
}
