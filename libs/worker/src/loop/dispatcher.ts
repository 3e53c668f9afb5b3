import { idOf, isError, messageOf, type CloudEvent } from '@wakeline/domain';
import type { Logger } from '@wakeline/sdk';
import { FairQueue } from './fair-queue.js';
import type { Lease } from './lease.js';

/** Work that this worker has claimed. */
export interface Job {
  lease: Lease;
  run(): Promise<void>;
  /** For a worker that must stop. Another then need not wait for the lease to run out. */
  giveBack(): Promise<void>;
}

export interface Claims<J extends Job> {
  /** For the log: the kind of entity, and what its work is called. */
  names: [kind: string, work: string];
  most: number;
  logger: Logger;
  /** `more` says that the entity has work behind this. */
  claim(id: string): Promise<{ job: J | undefined; owner?: string; more?: boolean }>;
}

/** One of the places for work. The job is missing while its claim is on its way. */
interface Slot<J> {
  owner: string;
  job?: J | undefined;
  done: Promise<void>;
}

/** Claims the work that waits, as far as there is room. Owners take turns, so one owner's backlog holds up no other. */
export class Dispatcher<J extends Job> {
  /** By entity. */
  readonly running = new Map<string, Slot<J>>();
  private readonly wanted = new FairQueue();
  private stopped = false;
  private held = false;

  constructor(private readonly claims: Claims<J>) {}

  /** An entity may have work that waits. The claim finds out. */
  consider(id: string, owner: string): void {
    this.wanted.add(id, owner);
    this.dispatch();
  }

  /** The same for a live event. An event names no owner, so its caller stands in for the owner until the next poll. */
  hear(event: CloudEvent): void {
    const id = idOf(event);
    if (!this.wanted.has(id)) this.consider(id, this.running.get(id)?.owner ?? event.authid ?? '');
  }

  /** Claims no more. Jobs that outlast the grace are given back. */
  async stop(grace: Promise<unknown>): Promise<void> {
    this.stopped = true;
    const ended = Promise.all([...this.running.values()].map(({ done }) => done));
    await Promise.race([ended, grace]);
    await Promise.all([...this.running.values()].map(async ({ job }) => job?.giveBack()));
    await ended;
  }

  private dispatch(): void {
    while (!this.stopped && this.running.size < this.claims.most) {
      const next = this.wanted.take(this.running);
      if (!next) return;
      const { id, owner } = next;
      const slot: Slot<J> = { owner, done: Promise.resolve() };
      this.running.set(id, slot);
      slot.done = this.claim(id, slot).finally(() => {
        this.running.delete(id);
        this.wanted.sendToBack(slot.owner);
        this.dispatch();
      });
    }
  }

  private async claim(id: string, slot: Slot<J>): Promise<void> {
    const { logger, names } = this.claims;
    const [kind, work] = names;
    try {
      const { job, owner = slot.owner, more } = await this.claims.claim(id);
      slot.job = job;
      slot.owner = owner;
      this.held = false;
      // It may have been ended while the claim's answer was on its way.
      if (this.wanted.has(id)) job?.lease.check();
      await Promise.all([this.stopped && job?.giveBack(), job?.run()]);
      // Behind the others, so that one entity with a long queue can't keep its place for ever.
      if (more) this.wanted.add(id, owner);
    } catch (error) {
      // Whatever still waits is found again by the next poll.
      if (isError(error, 'workers_held')) {
        if (!this.held) logger.warn({ error: error.message }, `${work}s wait`);
        this.held = true;
        this.wanted.clear();
      } else if (!isError(error, 'conflict') && !isError(error, 'not_found'))
        logger.warn({ [kind]: id, error: messageOf(error) }, `failed to claim a ${work}`);
    }
  }
}
