import type { Msg } from '@nats-io/transport-node';
import { Inject, Injectable } from '@nestjs/common';
import { commandSubject, Heartbeat, type Via, type Watch } from '@wakeline/domain';
import { Connection, inputOf, PULSE } from '@wakeline/service';
import { LRUCache } from 'lru-cache';
import { Hearing } from './hearing.js';
import { viaOf } from './origin.js';

const MAX_LEASES = 500_000;

interface Heard {
  via: Via;
  atMs: number;
  /** Absent until the first heartbeat. */
  healthy?: boolean;
}

/**
 * What this replica has heard from the holders of leases. None of it is stored.
 * Every replica overhears every heartbeat, so one that hangs with requests in hand makes no holder seem silent.
 */
@Injectable()
export class Heartbeats {
  private readonly hearing: Record<Via, Hearing> = { nats: new Hearing(), http: new Hearing() };
  private readonly heard = new LRUCache<string, Heard>({ maxSize: MAX_LEASES, sizeCalculation: () => 1 });
  private readonly startedMs = Date.now();

  constructor(@Inject(Connection) { nats }: Connection) {
    const listen = (subject: string, hear: (message: Msg) => void): void => {
      nats.subscribe(subject, { callback: (error, message) => void (error ?? hear(message)) });
    };
    listen(`${PULSE}lifecycle`, () => this.hearing.nats.pulse(performance.now()));
    listen(`${PULSE}gateway`, () => this.hearing.http.pulse(performance.now()));
    listen(commandSubject('*', '*', 'heartbeat'), (message) => this.overhear(message));
  }

  /** How long that way in has been open without a break. */
  listenedMs(via: Via): number {
    return this.hearing[via].listenedMs(performance.now());
  }

  /** Whether the holder has been silent for its whole term. The count begins when we first learn of the lease. */
  isSilent(kind: string, id: string, lease: NonNullable<Watch['lease']>): boolean {
    const key = keyOf(kind, id, lease.id);
    const heard = this.heard.get(key);
    if (heard) return this.hearing[heard.via].listenedMs(performance.now(), heard.atMs) > lease.ttlMs;
    this.heard.set(key, { via: lease.via, atMs: this.hearing[lease.via].nowMs });
    return false;
  }

  /** The holder's last word on its health. For a lease older than this replica, that may be unknown. */
  healthy(kind: string, id: string, lease: { id: string; at: string }): boolean | undefined {
    return this.heard.get(keyOf(kind, id, lease.id))?.healthy ?? (Date.parse(lease.at) >= this.startedMs || undefined);
  }

  private overhear(message: Msg): void {
    const [kind = '', id = ''] = message.subject.split('.').slice(-3);
    try {
      const { lease, healthy } = inputOf(message, Heartbeat);
      const via = viaOf(message);
      this.heard.set(keyOf(kind, id, lease), { via, atMs: this.hearing[via].nowMs, healthy });
    } catch {
      // The replica that serves the command tells its sender what is wrong with it.
    }
  }
}

function keyOf(kind: string, id: string, lease: string): string {
  return `${kind}.${id}.${lease}`;
}
