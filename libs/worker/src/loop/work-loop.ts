import { idOf, isError, messageOf, type CloudEvent } from '@wakeline/domain';
import { Wakeup, type Logger } from '@wakeline/sdk';
import { FairQueue } from './fair-queue.js';
import { Lease } from './lease.js';
import { repeat, warnOf } from './polling.js';
import type { Claim, Job, WorkSource } from './work-source.js';

const POLL_MS = 1000;
/** How long a claim is retried through an outage. The retries share a command id, so a lost answer loses no lease. */
const CLAIM_RETRY_MS = 2000;

/** One of the places for work. */
interface Slot {
  owner: string;
  /** Missing while the claim is on its way. */
  lease?: Lease;
  /** Whether the loop took the lease from a job that outlasted the grace. */
  isInterrupted?: boolean;
}

/**
 * Finds, claims, holds and releases the work of one source. `WorkSource` has an example.
 *
 * The loop's only inputs are its source, the global timers and `performance.now`, so it runs on a virtual clock too.
 */
export class WorkLoop {
  /** By entity. */
  private readonly slots = new Map<string, Slot>();
  private readonly candidates = new FairQueue();
  private readonly lastSlotFreed = new Wakeup();
  private readonly draining = new AbortController();
  private readonly stopping = new AbortController();
  private finding: Promise<unknown> | undefined;
  private stopped: Promise<void> | undefined;
  private hasWarnedOfHold = false;

  constructor(
    private readonly source: WorkSource,
    private readonly logger: Pick<Logger, 'warn' | 'error'>,
  ) {}

  /** The number of jobs that run, and of claims that are on their way. */
  get active(): number {
    return this.slots.size;
  }

  /** The lease of the job that runs for an entity. */
  leaseOf(id: string): Lease | undefined {
    return this.slots.get(id)?.lease;
  }

  /** Begins to poll, and to listen if the source has events. */
  start(): void {
    const { source, logger } = this;
    const { pollMs = POLL_MS, workName } = source;
    const { signal } = this.stopping;
    this.finding = Promise.all([
      source.events && repeat(POLL_MS, signal, () => this.listen(), warnOf(logger, `listen for ${workName}s`)),
      repeat(pollMs, signal, () => this.poll(), warnOf(logger, `poll for ${workName}s`)),
    ]);
  }

  /** Takes one live event. The loop calls this for the source's own `events`. */
  handleEvent(event: CloudEvent): void {
    const id = idOf(event);
    const slot = this.slots.get(id);
    const mayHaveWork = this.source.onEvent?.(event, slot?.lease);
    if (!mayHaveWork || this.candidates.has(id)) return;
    // An event names no owner, so its caller stands in for the owner until the next poll.
    this.enqueue(id, slot?.owner ?? event.authid ?? '');
  }

  /** Claims no more, and lets jobs finish within the grace. Jobs that outlast the grace are ended and released. */
  stop(graceMs: number): Promise<void> {
    this.stopped ??= this.drain(graceMs);
    return this.stopped;
  }

  private async drain(graceMs: number): Promise<void> {
    this.draining.abort();
    if (this.slots.size > 0) await this.lastSlotFreed.wait(graceMs);
    for (const slot of this.slots.values()) {
      if (!slot.lease || slot.lease.signal.aborted) continue;
      slot.isInterrupted = true;
      slot.lease.end();
    }
    if (this.slots.size > 0) await this.lastSlotFreed.wait(Infinity);
    // Events are heard until here, because a job that is finishing can still be cancelled.
    this.stopping.abort();
    await this.finding;
  }

  private async listen(): Promise<void> {
    for await (const { event } of this.source.events?.(this.stopping.signal) ?? []) this.handleEvent(event);
  }

  private async poll(): Promise<void> {
    for await (const { id, owner = '' } of this.source.find(this.stopping.signal)) this.enqueue(id, owner);
  }

  private enqueue(id: string, owner: string): void {
    this.candidates.add(id, owner);
    this.fillSlots();
  }

  private fillSlots(): void {
    while (!this.draining.signal.aborted && this.slots.size < this.source.concurrency) {
      const next = this.candidates.take(this.slots);
      if (!next) return;
      const slot: Slot = { owner: next.owner };
      this.slots.set(next.id, slot);
      void this.claimAndRun(next.id, slot).finally(() => this.freeSlot(next.id, slot));
    }
  }

  private freeSlot(id: string, slot: Slot): void {
    this.slots.delete(id);
    this.candidates.sendToBack(slot.owner);
    this.fillSlots();
    if (this.draining.signal.aborted && this.slots.size === 0) this.lastSlotFreed.notify();
  }

  private async claimAndRun(id: string, slot: Slot): Promise<void> {
    const { job, owner, hasMore } = await this.claim(id);
    slot.owner = owner ?? slot.owner;
    if (job) await this.hold(id, slot, job);
    // The entity goes behind the others, so that one with a long queue can't keep its slot for ever.
    if (hasMore) this.candidates.add(id, slot.owner);
  }

  private async claim(id: string): Promise<Claim> {
    const { kind, workName } = this.source;
    try {
      const claim = await this.source.claim(id, { retryMs: CLAIM_RETRY_MS });
      this.hasWarnedOfHold = false;
      return claim;
    } catch (error) {
      if (isError(error, 'workers_held')) {
        if (!this.hasWarnedOfHold) this.logger.warn({ error: error.message }, `${workName}s wait`);
        this.hasWarnedOfHold = true;
        // Every other claim would be refused too. The next poll finds the candidates again.
        this.candidates.clear();
      } else if (!isError(error, 'conflict') && !isError(error, 'not_found')) {
        this.logger.warn({ [kind]: id, error: messageOf(error) }, `failed to claim a ${workName}`);
      }
      return {};
    }
  }

  /** Runs a job under its lease. */
  private async hold(id: string, slot: Slot, job: Job): Promise<void> {
    const { kind, workName } = this.source;
    const lease = new Lease(this.source, id, job.lease);
    slot.lease = lease;
    if (this.draining.signal.aborted) return lease.release();
    // An event that came while the claim's answer was on its way may have ended the lease.
    if (this.candidates.has(id)) lease.check();
    try {
      await job.run(lease, this.draining.signal);
    } catch (error) {
      if (!lease.signal.aborted) this.logger.error({ [kind]: id, error: messageOf(error) }, `left a ${workName}`);
    }
    // The release waits until the job has returned, so that the next worker's job doesn't run beside this job.
    if (slot.isInterrupted) await lease.release();
    else lease.end();
  }
}
