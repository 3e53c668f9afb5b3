import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { sql } from 'kysely';
import type { Database } from './database.js';
import { embeddedOf } from './embedded.js';

const TERM_MS = 3000;
const RENEW_MS = 750;

/**
 * Picks the one replica that writes a schema. It only saves work: were two to write, the schema's lock and its
 * checkpoint would still apply each event once. It is a row and no session lock, which a frozen process would keep.
 * Each version of a projection has its own, so that in a rolling deploy each release can tend its own tables.
 */
export class WriterLease {
  private working = false;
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

  get held(): boolean {
    return this.working && !this.lapsed;
  }

  /** Whether the work goes on while the database has confirmed no renewal. With a quiet log, nothing else shows that it is gone. */
  get lapsed(): boolean {
    return this.working && performance.now() - this.renewedMs > TERM_MS;
  }

  /** Does the work if no other replica has the lease, and says whether it did. The work's signal aborts if the lease is lost. */
  async hold(signal: AbortSignal, work: (signal: AbortSignal) => Promise<void>): Promise<boolean> {
    // The lock on its folder makes this the only process of an embedded database.
    const alone = embeddedOf(this.database) !== undefined;
    if (!alone && !(await this.take())) return false;
    const ending = new AbortController();
    const end = (): void => ending.abort();
    signal.addEventListener('abort', end);
    if (signal.aborted) end();
    const done = new AbortController();
    const renewing = alone ? undefined : this.keep(done.signal).finally(end);
    [this.working, this.renewedMs] = [true, alone ? Infinity : performance.now()];
    try {
      await work(ending.signal);
      return true;
    } finally {
      this.working = false;
      signal.removeEventListener('abort', end);
      done.abort();
      await renewing;
    }
  }

  private async take(): Promise<boolean> {
    const claim = sql<{ deposed: boolean }>`
      with before as (select holder from wakeline_writers.leases where name = ${this.name})
      insert into wakeline_writers.leases as lease values (${this.name}, ${this.holder}, ${this.until()})
      on conflict (name) do update set holder = excluded.holder, until = excluded.until
      where lease.holder = excluded.holder or lease.until < clock_timestamp()
      returning exists (select from before where holder <> ${this.holder}) as deposed`;
    const { rows } = await claim.execute(this.database).catch(async (error: { code?: string }) => {
      if (error.code !== '42P01') throw error;
      await this.createTable();
      return claim.execute(this.database);
    });
    if (rows[0]?.deposed) await this.unlock();
    return rows.length > 0;
  }

  /** Renews it until the signal aborts, and then gives it up. It ends sooner if the lease is lost. */
  private async keep(signal: AbortSignal): Promise<void> {
    const ours = sql`name = ${this.name} and holder = ${this.holder}`;
    const renew = sql`update wakeline_writers.leases set until = ${this.until()} where ${ours} returning name`;
    try {
      while (await sleep(RENEW_MS, true, { signal }).catch(() => false)) {
        // A busy pool is no reason to stop: if another replica has taken over meanwhile, the next renewal shows it.
        const renewed = await renew.execute(this.database).catch(() => undefined);
        if (renewed?.rows.length === 0) return;
        if (renewed) this.renewedMs = performance.now();
      }
      await sql`delete from wakeline_writers.leases where ${ours}`.execute(this.database);
    } catch {
      // It runs out by itself.
    }
  }

  /** A writer that froze, or lost its link, inside a transaction still has the schema's lock. */
  private async unlock(): Promise<void> {
    await sql`
      select pg_terminate_backend(pid) from pg_locks
      where locktype = 'advisory' and granted and objid = hashtext(${this.schema})::oid
        and database = (select oid from pg_database where datname = current_database())`.execute(this.database);
  }

  private until(): ReturnType<typeof sql> {
    return sql`clock_timestamp() + ${sql.lit(`${TERM_MS} milliseconds`)}::interval`;
  }

  /** Even `if not exists` fails when two sessions run it at once. */
  private createTable(): Promise<void> {
    return this.database.transaction().execute(async (tx) => {
      await sql`select pg_advisory_xact_lock(hashtext('wakeline_writers'))`.execute(tx);
      await sql`create schema if not exists wakeline_writers`.execute(tx);
      await sql`
        create unlogged table if not exists wakeline_writers.leases
        (name text primary key, holder text not null, until timestamptz not null)`.execute(tx);
    });
  }
}
