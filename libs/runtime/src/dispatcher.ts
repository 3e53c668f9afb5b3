import { isError, messageOf } from '@wakeline/domain';
import type { Logger } from '@wakeline/sdk';
import type { Lease } from './lease.js';

const MAX_WANTED = 10_000;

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
  claim(id: string): Promise<{ job: J | undefined; more?: boolean }>;
}

/** Claims the work that waits, in the order that it learned of it, as far as there is room. */
export class Dispatcher<J extends Job> {
  /** By entity. The job is missing while its claim is on its way. */
  readonly running = new Map<string, { job?: J | undefined; done: Promise<void> }>();
  private readonly wanted = new Set<string>();
  private stopped = false;
  private held = false;

  constructor(private readonly claims: Claims<J>) {}

  /** An entity may have work that waits. The claim finds out. */
  consider(id: string): void {
    if (this.wanted.size < MAX_WANTED) this.wanted.add(id);
    this.dispatch();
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
    for (const id of this.wanted) {
      if (this.stopped || this.running.size >= this.claims.most) return;
      if (this.running.has(id)) continue;
      this.wanted.delete(id);
      const slot: { job?: J | undefined; done: Promise<void> } = { done: Promise.resolve() };
      this.running.set(id, slot);
      slot.done = this.claim(id, slot).finally(() => {
        this.running.delete(id);
        this.dispatch();
      });
    }
  }

  private async claim(id: string, slot: { job?: J | undefined }): Promise<void> {
    const { logger, names } = this.claims;
    const [kind, work] = names;
    try {
      const { job, more } = await this.claims.claim(id);
      [slot.job, this.held] = [job, false];
      // It may have been ended while the claim's answer was on its way.
      if (this.wanted.has(id)) job?.lease.check();
      await Promise.all([this.stopped && job?.giveBack(), job?.run()]);
      // Behind the others, so that one entity with a long queue can't keep its place for ever.
      if (more) this.wanted.add(id);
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
