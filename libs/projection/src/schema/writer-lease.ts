import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { sql, type RawBuilder } from 'kysely';
import type { Database } from '../database/database.js';
import { isEmbedded } from '../database/embedded.js';
import { isMissingTable } from '../database/errors.js';

const TTL_MS = 3000;
const RENEW_INTERVAL_MS = 750;

/**
 * Elects the one replica that writes a view's schema. The lease only saves work: if two replicas wrote, the schema's
 * lock and its checkpoint would still apply each event once.
 *
 * The lease is a row that expires, and not a session's lock, which a frozen process would keep. Each version of a
 * projection has a lease of its own, so that in a rolling deploy each release can write its own tables.
 */
export class WriterLease {
  private isWorking = false;
  /** When the database last confirmed the lease. It is infinite if the lease needs no renewal. */
  private renewedMs = Infinity;
  private readonly holder = randomUUID();
  private readonly name: string;

  constructor(
    private readonly database: Database,
    private readonly schema: string,
    version: string,
  ) {
    this.name = `${schema} ${version}`;
  }

  get isHeld(): boolean {
    return this.isWorking && !this.isRenewalOverdue;
  }

  /**
   * Whether the work is running while the database has confirmed no renewal for a whole TTL.
   * While the log is quiet, nothing else shows that the database is down.
   */
  get isRenewalOverdue(): boolean {
    return this.isWorking && performance.now() - this.renewedMs > TTL_MS;
  }

  /**
   * Does the work under the lease, or returns false at once if another replica has the lease.
   * The work's signal aborts when the caller's signal does, or when the lease is lost.
   */
  async runIfFree(signal: AbortSignal, work: (signal: AbortSignal) => Promise<void>): Promise<boolean> {
    // An embedded database needs no lease, since the lock on its folder lets only this process use it.
    const needsLease = !isEmbedded(this.database);
    if (needsLease && !(await this.acquire())) return false;

    const workController = new AbortController();
    const abortWork = (): void => workController.abort();
    signal.addEventListener('abort', abortWork);
    if (signal.aborted) abortWork();

    const renewalController = new AbortController();
    const renewing = needsLease ? this.renewUntil(renewalController.signal).finally(abortWork) : undefined;
    this.isWorking = true;
    this.renewedMs = needsLease ? performance.now() : Infinity;
    try {
      await work(workController.signal);
      return true;
    } finally {
      this.isWorking = false;
      signal.removeEventListener('abort', abortWork);
      renewalController.abort();
      await renewing;
    }
  }

  /** Takes the lease if it is free, expired or already ours, and returns whether we have it. */
  private async acquire(): Promise<boolean> {
    // The claim gives a row only if it has the lease. `before` sees the table as it was before the claim, and so shows
    // whether the lease was taken from another holder.
    const claim = sql<{ is_takeover: boolean }>`
      with before as (select holder from wakeline_writers.leases where name = ${this.name})
      insert into wakeline_writers.leases as lease values (${this.name}, ${this.holder}, ${newExpiry()})
      on conflict (name) do update set holder = excluded.holder, until = excluded.until
      where lease.holder = excluded.holder or lease.until < clock_timestamp()
      returning exists (select from before where holder <> ${this.holder}) as is_takeover`;
    const { rows } = await claim.execute(this.database).catch(async (error: unknown) => {
      if (!isMissingTable(error)) throw error;
      await this.createTable();
      return claim.execute(this.database);
    });

    if (rows[0]?.is_takeover) await this.terminateLockHolder();
    return rows.length > 0;
  }

  /** Renews the lease until the signal aborts, and then releases it. It returns sooner if the lease is lost. */
  private async renewUntil(signal: AbortSignal): Promise<void> {
    const isOurs = sql`name = ${this.name} and holder = ${this.holder}`;
    const renewal = sql`update wakeline_writers.leases set until = ${newExpiry()} where ${isOurs} returning name`;
    for (;;) {
      await sleep(RENEW_INTERVAL_MS, undefined, { signal }).catch(() => undefined);
      if (signal.aborted) break;

      // A failed renewal, as with a busy pool, is no reason to stop. The next renewal shows if another replica took
      // over.
      const result = await renewal.execute(this.database).catch(() => undefined);
      if (result?.rows.length === 0) return;
      if (result) this.renewedMs = performance.now();
    }

    // If the release fails, the lease expires by itself.
    const release = sql`delete from wakeline_writers.leases where ${isOurs}`;
    await release.execute(this.database).catch(() => undefined);
  }

  /**
   * A writer that froze, or lost its connection, inside a transaction still has the schema's lock. This ends its
   * session.
   */
  private async terminateLockHolder(): Promise<void> {
    await sql`
      select pg_terminate_backend(pid) from pg_locks
      where locktype = 'advisory' and granted and objid = hashtext(${this.schema})::oid
        and database = (select oid from pg_database where datname = current_database())`.execute(this.database);
  }

  private createTable(): Promise<void> {
    return this.database.transaction().execute(async (tx) => {
      // The lock is needed because even `if not exists` fails when two sessions run it at once.
      await sql`select pg_advisory_xact_lock(hashtext('wakeline_writers'))`.execute(tx);
      await sql`create schema if not exists wakeline_writers`.execute(tx);
      await sql`
        create unlogged table if not exists wakeline_writers.leases
        (name text primary key, holder text not null, until timestamptz not null)`.execute(tx);
    });
  }
}

/** One TTL from now, on the database's clock, which all replicas share. */
function newExpiry(): RawBuilder<unknown> {
  return sql`clock_timestamp() + ${sql.lit(`${TTL_MS} milliseconds`)}::interval`;
}
