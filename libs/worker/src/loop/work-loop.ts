import { entityIdOf, isError, messageOf, type CloudEvent } from '@wakeline/domain';
import { Wakeup, type Logger } from '@wakeline/sdk';
import { FairQueue } from './fair-queue.js';
import { Lease } from './lease.js';
import { repeatUntilAborted, createFailureReporter } from './polling.js';
import type { ClaimResult, Job, WorkCandidate, WorkSource } from './work-source.js';

const DEFAULT_POLL_MS = 1000;
const LISTEN_RETRY_MS = 1000;
/** How long a claim is retried through an outage. The retries share a command id, so a lost answer loses no lease. */
const CLAIM_RETRY_MS = 2000;

/** One of the `concurrency` places for a job. An entity has its slot from before its claim until its job returns. */
interface Slot {
  owner: string;
  /** Missing while the claim is on its way. */
  lease?: Lease;
  /** Whether the loop ended the lease, because the job outlasted the grace period of `stop`. */
  isInterrupted?: boolean;
}

/**
 * A worker's main loop for one kind of work. It finds entities that have work waiting, by polling and from live events.
 * It claims a lease on each entity, and runs the job while heartbeats keep that lease. `WorkSource` has an example.
 *
 * The loop's only inputs are its source, the global timers and `performance.now`, so it runs on a virtual clock too.
 */
export class WorkLoop {
  private readonly slotsByEntity = new Map<string, Slot>();
  private readonly candidates = new FairQueue();
  private readonly lastSlotFreed = new Wakeup();
  /** Aborts when `stop` is called. From then on the loop claims no more work. */
  private readonly draining = new AbortController();
  /** Aborts once the last job has ended, which ends the polling and the listening. */
  private readonly stopping = new AbortController();
  private pollingAndListening: Promise<unknown> | undefined;
  private stopped: Promise<void> | undefined;
  private hasWarnedWorkersOnHold = false;

  constructor(
    private readonly source: WorkSource,
    private readonly logger: Pick<Logger, 'warn' | 'error'>,
  ) {}

  /** The number of jobs that run, and of claims that are on their way. */
  get activeCount(): number {
    return this.slotsByEntity.size;
  }

  /** The lease of the job that runs for an entity. */
  leaseOf(id: string): Lease | undefined {
    return this.slotsByEntity.get(id)?.lease;
  }

  /** Begins to poll, and to listen if the source has events. */
  start(): void {
    const { source, logger } = this;
    const { pollMs = DEFAULT_POLL_MS, workName } = source;
    const { signal } = this.stopping;
    const listening = source.events
      ? repeatUntilAborted(
          LISTEN_RETRY_MS,
          signal,
          () => this.listen(),
          createFailureReporter(logger, `listen for ${workName}s`),
        )
      : undefined;
    const polling = repeatUntilAborted(
      pollMs,
      signal,
      () => this.poll(),
      createFailureReporter(logger, `poll for ${workName}s`),
    );
    this.pollingAndListening = Promise.all([listening, polling]);
  }

  /** Handles one live event. The loop calls this for the source's `events`, and other code may pass in more events. */
  handleEvent(event: CloudEvent): void {
    const id = entityIdOf(event);
    const slot = this.slotsByEntity.get(id);
    const mayHaveWork = this.source.onEvent?.(event, slot?.lease);
    if (!mayHaveWork || this.candidates.has(id)) return;
    // An event names no owner, so its caller stands in for the owner until the next poll.
    this.offer({ id, owner: slot?.owner ?? event.authid });
  }

  /** Adds an entity that may have work waiting, which saves the wait for the next poll. */
  offer({ id, owner = '' }: WorkCandidate): void {
    this.candidates.add(id, owner);
    this.fillSlots();
  }

  /** Claims no more work, and gives jobs `graceMs` to finish. Jobs that take longer are interrupted and released. */
  stop(graceMs: number): Promise<void> {
    this.stopped ??= this.drain(graceMs);
    return this.stopped;
  }

  private async drain(graceMs: number): Promise<void> {
    this.draining.abort();
    if (this.slotsByEntity.size > 0) await this.lastSlotFreed.wait(graceMs);

    for (const slot of this.slotsByEntity.values()) {
      if (!slot.lease || slot.lease.signal.aborted) continue;
      slot.isInterrupted = true;
      slot.lease.end();
    }
    if (this.slotsByEntity.size > 0) await this.lastSlotFreed.wait(Infinity);

    // The loop receives events until this point, because a job that is finishing can still be cancelled.
    this.stopping.abort();
    await this.pollingAndListening;
  }

  private async listen(): Promise<void> {
    const liveEvents = this.source.events?.(this.stopping.signal) ?? [];
    for await (const { event } of liveEvents) this.handleEvent(event);
  }

  private async poll(): Promise<void> {
    const candidates = this.source.find(this.stopping.signal);
    for await (const candidate of candidates) this.offer(candidate);
  }

  private fillSlots(): void {
    while (!this.draining.signal.aborted && this.slotsByEntity.size < this.source.concurrency) {
      const next = this.candidates.take(this.slotsByEntity);
      if (!next) return;
      const slot: Slot = { owner: next.owner };
      this.slotsByEntity.set(next.id, slot);
      void this.claimAndRun(next.id, slot).finally(() => this.freeSlot(next.id, slot));
    }
  }

  private freeSlot(id: string, slot: Slot): void {
    this.slotsByEntity.delete(id);
    this.candidates.moveOwnerToBack(slot.owner);
    this.fillSlots();
    if (this.draining.signal.aborted && this.slotsByEntity.size === 0) this.lastSlotFreed.notify();
  }

  private async claimAndRun(id: string, slot: Slot): Promise<void> {
    const { job, owner, hasMore } = await this.tryClaim(id);
    slot.owner = owner ?? slot.owner;
    if (job) await this.runJob(id, slot, job);
    // The entity goes behind the other entities, so that an entity with a long queue can't keep its slot for ever.
    if (hasMore) this.candidates.add(id, slot.owner);
  }

  /** A claim that fails gives a result with no job, so this never throws. */
  private async tryClaim(id: string): Promise<ClaimResult> {
    const { kind, workName } = this.source;
    try {
      const claim = await this.source.claim(id, { retryMs: CLAIM_RETRY_MS });
      this.hasWarnedWorkersOnHold = false;
      return claim;
    } catch (error) {
      // After a restore from a backup, all work is on hold until an admin releases it.
      if (isError(error, 'workers_held')) {
        if (!this.hasWarnedWorkersOnHold) this.logger.warn({ error: error.message }, `${workName}s wait`);
        this.hasWarnedWorkersOnHold = true;
        // All workers are on hold, so every other claim would be refused too. The next poll finds the candidates again.
        this.candidates.clear();
      } else if (!isError(error, 'conflict') && !isError(error, 'not_found')) {
        this.logger.warn({ [kind]: id, error: messageOf(error) }, `failed to claim a ${workName}`);
      }
      return {};
    }
  }

  private async runJob(id: string, slot: Slot, job: Job): Promise<void> {
    const { kind, workName } = this.source;
    const lease = new Lease(this.source, id, job.lease);
    slot.lease = lease;
    if (this.draining.signal.aborted) return lease.release();

    // The entity is a candidate again if an event came during the claim. That event may have ended the lease.
    if (this.candidates.has(id)) lease.sendHeartbeatNow();
    try {
      await job.run(lease, this.draining.signal);
    } catch (error) {
      if (!lease.signal.aborted) this.logger.error({ [kind]: id, error: messageOf(error) }, `left a ${workName}`);
    }

    // The release waits until the job has returned, so that the next worker's job doesn't run beside this job.
    if (slot.isInterrupted) {
      await lease.release();
    } else {
      lease.end();
    }
  }
}
