import { EventEmitter } from 'node:events';
import type { Msg } from '@nats-io/transport-node';
import { Inject, Injectable } from '@nestjs/common';
import { commandSubject, WakelineError, whyForbidden, type Heartbeat, type Via, type Watch } from '@wakeline/domain';
import { sha256 } from '@wakeline/log';
import { Access, Connection, credentialsOf, PULSE, readCall } from '@wakeline/service';
import { LRUCache } from 'lru-cache';
import type { z } from 'zod';
import { Hearing } from './hearing.js';
import { viaOf } from './origin.js';

const MAX_LEASES = 500_000;

interface Heard {
  via: Via;
  atMs: number;
  /** Absent until the first heartbeat. */
  healthy?: boolean;
  /** The hash of the credentials that last passed for this lease. */
  trusted?: string;
}

/**
 * What this replica has heard from the holders of leases. None of it is stored.
 * Every replica overhears every heartbeat, so one that hangs with requests in hand makes no holder seem silent.
 * It emits `heard` for each heartbeat from a caller who may send it.
 */
@Injectable()
export class Heartbeats extends EventEmitter<{ heard: [kind: string, id: string] }> {
  private readonly hearing: Record<Via, Hearing> = { nats: new Hearing(), http: new Hearing() };
  private readonly heard = new LRUCache<string, Heard>({ maxSize: MAX_LEASES, sizeCalculation: () => 1 });
  private readonly startedMs = Date.now();

  constructor(
    @Inject(Connection) { nats, log }: Connection,
    @Inject(Access) private readonly access: Access,
  ) {
    super();
    const listen = (subject: string, hear: (message: Msg) => void): void => {
      nats.subscribe(subject, { callback: (error, message) => void (error ?? hear(message)) });
    };
    // On a node that is cut off from the others we hear our own pulse, and none of their holders.
    const pulse = (via: Via, message: Msg): void => {
      if (log.withMajority) this.hearing[via].pulse(performance.now(), message.string());
    };
    listen(`${PULSE}lifecycle`, (message) => pulse('nats', message));
    listen(`${PULSE}gateway`, (message) => pulse('http', message));
    listen(commandSubject('*', '*', 'heartbeat'), (message) => void this.overhear(message));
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

  /** Anyone who may read an agent can read its lease, so a heartbeat counts only from a caller who may send it. */
  private async overhear(message: Msg): Promise<void> {
    try {
      const asked = readCall(message);
      const { lease, healthy } = asked.input() as z.output<typeof Heartbeat>;
      const { authorization } = credentialsOf(message);
      const [key, via] = [keyOf(asked.action.kind, asked.action.id ?? '', lease), viaOf(message)];
      const heard = { via, atMs: this.hearing[via].nowMs, healthy, trusted: sha256(authorization ?? '') };
      // The check may have to wait for the log or the issuer, and that is no silence of the holder's.
      if (this.heard.peek(key)?.trusted === heard.trusted) this.heard.set(key, heard);
      const allowed = await this.access.identify(authorization).then(
        (caller) => !whyForbidden(caller, asked.action),
        (error: unknown) => error instanceof WakelineError && error.transient,
      );
      const last = this.heard.peek(key);
      if (allowed && (last?.via !== via || last.atMs <= heard.atMs)) this.heard.set(key, heard);
      if (allowed) this.emit('heard', asked.action.kind, asked.action.id ?? '');
      if (!allowed && last?.trusted === heard.trusted) delete last.trusted;
    } catch {
      // The replica that serves the command tells its sender what is wrong with it.
    }
  }
}

function keyOf(kind: string, id: string, lease: string): string {
  return `${kind}.${id}.${lease}`;
}
