import type { NatsConnection } from '@nats-io/transport-node';
import { Denied, Name, type Action, type Caller } from '@wakeline/domain';
import { LRUCache } from 'lru-cache';
import { z } from 'zod';
import { DENIED } from '../requests.js';
import { Buckets } from './buckets.js';

const EACH_A_MINUTE = 10;
const ALL_A_MINUTE = 300;

export const DenialReport = z.object({
  caller: z.object({ authtype: Name, authid: Name, tokenid: Name.optional() }),
  traceparent: z.string().optional(),
  denied: Denied,
});

/** Tells lifecycle of denials, for the audit trail. The log keeps everything for good, so a caller must not be able to fill it. */
export class Denials {
  private readonly each = new Buckets(EACH_A_MINUTE / 60, EACH_A_MINUTE);
  private readonly all = new Buckets(ALL_A_MINUTE / 60, ALL_A_MINUTE);
  private readonly passedOver = new LRUCache<string, number>({ max: 100_000 });

  constructor(private readonly nats: Pick<NatsConnection, 'publish' | 'isClosed'>) {}

  /** Returns whether it was within the bound. */
  report(caller: Caller, { kind, verb, id }: Action, reason: string, traceparent: string | undefined): boolean {
    const passedOver = this.passedOver.get(caller.authid) ?? 0;
    const within = this.each.take(caller.authid) && this.all.take('') && !this.nats.isClosed();
    this.passedOver.set(caller.authid, within ? 0 : passedOver + 1);
    const denied = { action: `${kind}.${verb}`, target: id, reason, passedOver };
    if (within) this.nats.publish(DENIED, JSON.stringify({ caller, traceparent, denied }));
    return within;
  }
}
