import type { NatsConnection } from '@nats-io/transport-node';
import { DenialData, Name, type RequestedAction, type Caller } from '@wakeline/domain';
import { LRUCache } from 'lru-cache';
import { z } from 'zod';
import { DENIAL_SUBJECT } from '../internal-api.js';
import { RateLimiter } from './rate-limiter.js';

const MAX_PER_CALLER_PER_MINUTE = 10;
const MAX_PER_MINUTE = 300;

export const DenialReport = z.object({
  caller: z.object({ authtype: Name, authid: Name, tokenid: Name.optional() }),
  traceparent: z.string().optional(),
  denied: DenialData,
});

/**
 * Reports denials to lifecycle, which writes them to the audit trail. The log keeps every event, so the reports are
 * rate-limited: a caller must not be able to fill the log.
 */
export class DenialReporter {
  private readonly callerLimit = new RateLimiter(MAX_PER_CALLER_PER_MINUTE / 60, MAX_PER_CALLER_PER_MINUTE);
  private readonly totalLimit = new RateLimiter(MAX_PER_MINUTE / 60, MAX_PER_MINUTE);
  /** For each caller, how many denials went unreported since its last report. The next report has that count. */
  private readonly passedOver = new LRUCache<string, number>({ max: 100_000 });

  constructor(private readonly nats: Pick<NatsConnection, 'publish' | 'isClosed'>) {}

  /** Returns whether the denial was within the limits, and so was reported. */
  report(
    caller: Caller,
    { kind, verb, id }: RequestedAction,
    reason: string,
    traceparent: string | undefined,
  ): boolean {
    const passedOver = this.passedOver.get(caller.authid) ?? 0;
    const isWithinLimit = this.callerLimit.take(caller.authid) && this.totalLimit.take('') && !this.nats.isClosed();
    this.passedOver.set(caller.authid, isWithinLimit ? 0 : passedOver + 1);
    const denied = { action: `${kind}.${verb}`, target: id, reason, passedOver };
    if (isWithinLimit) this.nats.publish(DENIAL_SUBJECT, JSON.stringify({ caller, traceparent, denied }));
    return isWithinLimit;
  }
}
