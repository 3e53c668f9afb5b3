const MAX_DELAY_MS = 30_000;
/** Keeps the backoff's factor finite, however many restarts there are. */
const MAX_DOUBLINGS = 30;
/** A program that has run for this long was not in a crash loop. */
const STABLE_RUN_MS = 60_000;

export interface RestartPolicy {
  restart: 'never' | 'on-failure' | 'always';
  maxRestarts: number;
  backoffMs: number;
}

/** The wait before the restart in milliseconds, or the reason why there is no restart. */
export type RestartDecision = number | 'finished' | 'crash_loop';

/** Decides whether and when a supervised program that has exited by itself is restarted, with exponential backoff. */
export class RestartTracker {
  consecutiveRestarts = 0;

  constructor(private readonly policy: RestartPolicy) {}

  recordExit({ hasSucceeded, ranMs }: { hasSucceeded: boolean; ranMs: number }): RestartDecision {
    const { restart, maxRestarts, backoffMs } = this.policy;
    if (restart === 'never' || (hasSucceeded && restart === 'on-failure')) return 'finished';

    if (ranMs >= STABLE_RUN_MS) this.consecutiveRestarts = 0;
    if (this.consecutiveRestarts >= maxRestarts) return 'crash_loop';

    const doublings = Math.min(this.consecutiveRestarts, MAX_DOUBLINGS);
    this.consecutiveRestarts++;
    return Math.min(backoffMs * 2 ** doublings, MAX_DELAY_MS);
  }
}
