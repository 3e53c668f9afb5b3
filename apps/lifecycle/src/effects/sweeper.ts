import { setMaxListeners } from 'node:events';
import { ERASURE_DUE_MS, fireTimer, isWatchedBySweeper, KINDS, LIMITS, messageOf } from '@wakeline/domain';
import type { DecisionContext, Decision, Kind } from '@wakeline/domain';
import type { Environment, WatchedEntity, WatchedPage } from '../environment.js';
import type { Heartbeats } from '../liveness/heartbeats.js';
import type { LeaseExpiry } from '../liveness/lease-expiry.js';
import type { StandbySweeper } from '../liveness/standby-sweeper.js';
import { sleep } from '../sleep.js';
import { SWEEPER_ORIGIN } from '../write/request.js';
import type { Writer } from '../write/writer.js';
import type { Eraser } from './eraser.js';
import type { OutboxDispatcher } from './outbox-dispatcher.js';

const SWEEP_EVERY_MS = 500;
/** After an outage no timer fires for this long, so that a holder can report an order that it carried out meanwhile. */
const GRACE_AFTER_OUTAGE_MS = 5000;
/**
 * Listing leases is costly when there are many. So each full page of leases delays the next listing by one sweep, up to
 * this many sweeps.
 */
const MAX_SWEEPS_WITHOUT_LEASES = 10;
const FAILURES_BEFORE_WARNING = 10;
const FAILURES_BETWEEN_WARNINGS = 120;

interface Dependencies {
  writer: Writer;
  heartbeats: Heartbeats;
  expiry: LeaseExpiry;
  standby: StandbySweeper;
  outboxes: OutboxDispatcher;
  eraser: Eraser;
}

/**
 * Twice a second, asks the views for expired leases and for pending work: timers, outboxes and erasures. Any number of
 * sweepers may run at once, because each of their commands is decided again against the log.
 */
export class Sweeper {
  private running: Promise<unknown> | undefined;
  private readonly stopping = new AbortController();

  constructor(
    private readonly environment: Environment,
    private readonly dependencies: Dependencies,
  ) {}

  /** Each kind has a loop of its own, so that a view that is down holds up no other kind. */
  start(): void {
    setMaxListeners(KINDS.length, this.stopping.signal);
    this.running = Promise.all(KINDS.filter(isWatchedBySweeper).map((kind) => this.keepSweeping(kind)));
  }

  async stop(): Promise<void> {
    this.stopping.abort();
    await this.running;
  }

  private async keepSweeping(kind: Kind): Promise<void> {
    let failures = 0;
    let lastListing: WatchedEntity[] = [];
    let sweepsUntilListing = 0;
    while (await sleep(SWEEP_EVERY_MS, this.stopping.signal)) {
      if (!this.environment.isServing()) continue;
      sweepsUntilListing--;
      const listsLeases = sweepsUntilListing < 0 || lastListing.some((watched) => this.isSilent(kind, watched));
      try {
        const found = await this.sweep(kind, listsLeases);
        failures = 0;
        if (!listsLeases) continue;
        lastListing = found;
        sweepsUntilListing = Math.min(Math.floor(found.length / LIMITS.pageItems), MAX_SWEEPS_WITHOUT_LEASES);
      } catch (error) {
        failures++;
        if (failures % FAILURES_BETWEEN_WARNINGS === FAILURES_BEFORE_WARNING) {
          this.environment.logger.warn({ kind: kind.name, error: messageOf(error) }, "deadlines can't be checked");
        }
      }
    }
  }

  private async sweep(kind: Kind, includesLeases: boolean): Promise<WatchedEntity[]> {
    const nowMs = Date.now();
    const found: WatchedEntity[] = [];
    let oldestPosition = Infinity;
    let after: string | null = '';
    while (after !== null && !this.stopping.signal.aborted) {
      const page: WatchedPage = await this.environment.views.listWatched(kind, {
        nowMs,
        after,
        leases: includesLeases,
      });
      await Promise.all(page.items.map((watched) => this.handle(kind, watched, nowMs)));
      found.push(...page.items);
      oldestPosition = Math.min(oldestPosition, page.position);
      after = page.next;
    }
    this.dependencies.standby.viewAnswered(kind, oldestPosition, includesLeases ? found : undefined);
    return found;
  }

  /**
   * A view says only when something is due. So the dispatcher and the timers each check for work of their own.
   */
  private async handle(kind: Kind, watched: WatchedEntity, nowMs: number): Promise<void> {
    const { eraser, outboxes, expiry, heartbeats } = this.dependencies;
    const { id, dueMs, lease } = watched;
    const isDue = dueMs !== null && dueMs <= nowMs;
    if (dueMs === ERASURE_DUE_MS && kind.erasure) eraser.wake(kind, id);
    if (isDue && kind.outbox) outboxes.wake(kind, id);
    const isPastGrace = heartbeats.listenedMs(lease?.via ?? 'nats') >= GRACE_AFTER_OUTAGE_MS;
    try {
      if (lease && this.isSilent(kind, watched)) await expiry.expire(kind, id, lease);
      else if (isDue && kind.timers && isPastGrace) await this.fireTimers(kind, id, nowMs);
    } catch (err) {
      this.environment.logger.debug({ err, id }, 'a deadline waits for the next sweep');
    }
  }

  /** Fires an entity's timers one after another, until none is left that was due when the sweep began. */
  private async fireTimers(kind: Kind, id: string, sweepMs: number): Promise<void> {
    const { writer, outboxes } = this.dependencies;
    const decide = (state: unknown, _: unknown, context: DecisionContext): Decision =>
      fireTimer(kind.timers?.(state) ?? [], context);
    const command = { decide, facts: kind.timerFacts };
    const request = { kind, id, verb: 'fire', command, input: {}, origin: SWEEPER_ORIGIN };

    let hasMore = true;
    while (hasMore && !this.stopping.signal.aborted) {
      const { event, state } = await writer.execute(request);
      if (!event) return;
      if (kind.outbox?.pendingItems(state).length) outboxes.wake(kind, id);
      hasMore = kind.timers?.(state).some(({ dueMs }) => dueMs <= sweepMs) ?? false;
    }
  }

  private isSilent(kind: Kind, { id, lease }: WatchedEntity): boolean {
    return lease !== null && this.dependencies.heartbeats.isSilent(kind.name, id, lease);
  }
}
