import { setTimeout as sleep } from 'node:timers/promises';
import { Inject, Injectable, type OnApplicationBootstrap, type OnModuleDestroy } from '@nestjs/common';
import { KINDS, LIMITS, messageOf, type Kind, type Page, type Watch } from '@wakeline/domain';
import { askJson, Connection, Host, WATCHED } from '@wakeline/service';
import { Courier } from './courier.js';
import { Eraser } from './eraser.js';
import { Executor } from './executor.js';
import { Heartbeats } from './heartbeats.js';
import { StandbySweeper } from './leases/standby-sweeper.js';

const SWEEP_MS = 500;
/** After an outage, a holder gets this long to report an order that it carried out meanwhile. */
const SETTLE_MS = 5000;

/** Leases are listed again after a sweep for each page of them, but at least this often. */
const MOST_RESTS = 10;

type Watched = Watch & { id: string };
/** `position` is how far the view had read. */
type WatchedPage = Page<Watched> & { position: number };

/** Finds due deadlines and silent leases in the views. Any number may run at once, since the decider checks again. */
@Injectable()
export class Sweeper implements OnApplicationBootstrap, OnModuleDestroy {
  private running: Promise<unknown> | undefined;
  private readonly stopping = new AbortController();

  constructor(
    @Inject(Host) private readonly host: Host,
    @Inject(Connection) private readonly connection: Connection,
    @Inject(Executor) private readonly executor: Executor,
    @Inject(Eraser) private readonly eraser: Eraser,
    @Inject(Courier) private readonly courier: Courier,
    @Inject(Heartbeats) private readonly heartbeats: Heartbeats,
    @Inject(StandbySweeper) private readonly standby: StandbySweeper,
  ) {}

  onApplicationBootstrap(): void {
    // Each kind by itself, so that one view that is away holds up no other's deadlines.
    this.running = Promise.all(KINDS.filter((kind) => 'expire' in kind).map((kind) => this.run(kind)));
  }

  async onModuleDestroy(): Promise<void> {
    this.stopping.abort();
    await this.running;
  }

  private async run(kind: Kind): Promise<void> {
    const { signal } = this.stopping;
    let [failures, rests, known] = [0, 0, [] as Watched[]];
    while (await sleep(SWEEP_MS, true, { signal }).catch(() => false)) {
      if (!this.connection.online || this.connection.gate.closed) continue;
      try {
        const leases = --rests < 0 || known.some((watched) => this.isSilent(kind, watched));
        const found = await this.sweep(kind, leases);
        if (leases) [known, rests] = [found, Math.min(Math.floor(found.length / LIMITS.pageItems), MOST_RESTS)];
        failures = 0;
      } catch (error) {
        if (++failures % 120 === 10)
          this.host.logger.warn({ kind: kind.name, error: messageOf(error) }, "deadlines can't be checked");
      }
    }
  }

  private async sweep(kind: Kind, leases: boolean): Promise<Watched[]> {
    const [nowMs, service, found] = [Date.now(), kind.queries.get?.service ?? '', [] as Watched[]];
    let oldestPosition = Infinity;
    for (let after: string | null = ''; after !== null && !this.stopping.signal.aborted;) {
      const request = { nowMs, after, leases };
      const page: WatchedPage = await askJson(this.connection.nats, service, WATCHED + kind.name, request);
      oldestPosition = Math.min(oldestPosition, page.position);
      await Promise.all(page.items.map((watched) => this.check(kind, watched, nowMs)));
      found.push(...page.items);
      after = page.next;
    }
    this.standby.viewAnswered(kind, oldestPosition, leases ? found : undefined);
    return found;
  }

  private isSilent(kind: Kind, { id, lease }: Watched): boolean {
    return lease !== null && this.heartbeats.isSilent(kind.name, id, lease);
  }

  private async check(kind: Kind, watched: Watched, nowMs: number): Promise<void> {
    const { id, dueMs, lease } = watched;
    const passed = dueMs !== null && dueMs <= nowMs;
    // What such a kind owes is its erasure, a letter or a job. Each looks for its own.
    if (passed && kind.tombstone) for (const owed of [this.eraser, this.courier]) owed.ask(kind, id);
    const silent = this.isSilent(kind, watched);
    const due = passed && !kind.tombstone && this.heartbeats.listenedMs(lease?.via ?? 'nats') >= SETTLE_MS;
    if (!silent && !due) return;
    const expiry = silent && lease ? this.executor.expireSilent(kind, id, lease) : this.executor.expire(kind, id, {});
    await expiry.catch((err: unknown) => this.host.logger.debug({ err, id }, 'a deadline waits for the next sweep'));
  }
}
