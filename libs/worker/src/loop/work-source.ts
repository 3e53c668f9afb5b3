import type { CloudEvent } from '@wakeline/domain';
import type { CallOptions } from '@wakeline/sdk';
import type { Lease, LeaseCommands, LeaseGrant } from './lease.js';

/**
 * One kind of work, such as conversations' turns. A source says how to find, claim and do the work, and a `WorkLoop`
 * decides when. The loop reaches Wakeline only through its source. Every `id` here is the id of an entity,
 * and a job is one piece of work that the loop has claimed.
 *
 * ```ts
 * const source: WorkSource = {
 *   kind: 'run',
 *   workName: 'run',
 *   concurrency: 10,
 *   find: (signal) =>
 *     pollAllPages(signal, (page, options) => client.runs.list({ state: 'queued', ...page }, options)),
 *   async claim(id, options) {
 *     const { lease } = await client.runs.claim(id, { worker, pool, ttlMs }, options);
 *     return { job: { lease: { id: lease, ttlMs }, run: (heldLease) => execute(id, heldLease) } };
 *   },
 *   heartbeat: (id, lease, options) => client.runs.heartbeat(id, { lease }, options),
 *   release: (id, lease, options) => client.runs.release(id, { lease }, options),
 * };
 * const loop = new WorkLoop(source, logger);
 * loop.start();
 * await loop.stop(graceMs);
 * ```
 */
export interface WorkSource extends LeaseCommands {
  /** The kind of entity, for log lines: "conversation". */
  readonly kind: string;
  /** What one piece of the work is called, for log lines: "turn". */
  readonly workName: string;
  /** The most jobs that run at once. One entity never has two jobs. */
  readonly concurrency: number;
  /** The wait between calls of `find`. 1 s by default. */
  readonly pollMs?: number;

  /** Lists every entity that may have work waiting. The list may be out of date, because the claim decides. */
  find(signal: AbortSignal): AsyncIterable<Candidate> | Iterable<Candidate>;

  /**
   * Requests the lease on an entity's work. If this throws `conflict` or `not_found`, there is nothing to
   * do. Any other error is logged. In both cases, the next poll finds the entity again if its work still waits.
   */
  claim(id: string, options: CallOptions): Promise<Claim>;

  /** Live events, which the loop passes to `onEvent`. They only save the wait for a poll, so some may be missed. */
  events?(signal: AbortSignal): AsyncIterable<{ event: CloudEvent }>;

  /**
   * Returns whether the event's entity may now have work waiting. `lease` is given if a job runs for that entity. Call
   * `lease.sendHeartbeatNow()` if the event may have ended the lease.
   */
  onEvent?(event: CloudEvent, lease: Lease | undefined): boolean;
}

/** An entity that may have work waiting. */
export interface Candidate {
  id: string;
  /** Whose work this is. Owners take turns, so one owner's backlog holds up no other owner. */
  owner?: string | undefined;
}

/** The result of a claim. */
export interface Claim {
  /** Missing if the entity had no work for this worker. */
  job?: Job | undefined;
  /** Replaces the candidate's owner, which may have been a guess. */
  owner?: string | undefined;
  /**
   * Whether the entity has more work behind this job. If so, the entity is claimed again without waiting for a poll.
   */
  hasMore?: boolean | undefined;
}

/** Work that this worker has claimed. */
export interface Job {
  lease: LeaseGrant;

  /**
   * Does the work, while the loop sends heartbeats. The job must return soon after `lease.signal` aborts.
   *
   * A job ends its lease in the log by itself, with its last command or with `lease.release()`. If a job returns or
   * throws without ending its lease, the heartbeats stop and the lease expires. Wakeline counts an expiry as a
   * lost worker, so a job that always fails is not tried for ever.
   *
   * `draining` aborts when the loop begins to stop. A job that has a good place to stop early should release there.
   */
  run(lease: Lease, draining: AbortSignal): Promise<void>;
}
