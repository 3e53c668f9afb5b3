import { WakelineError } from '@wakeline/domain';
import { BEGINNING, isInLog, logSubject, type Entry, type Log } from '@wakeline/log';
import { sql, type Kysely, type Transaction } from 'kysely';
import { HEADS_TABLE, straysOf } from './chains.js';
import { Committer, type Bookkeeping, type Checkpoint, type Committed, type More } from './committer.js';
import { isMissingTable, type Database } from './database.js';
import { storedHeads } from './digests.js';
import type { DigestRange, Projection, RowDigests } from './projection.js';
import { missingUpTo, SetAsideTables } from './set-aside.js';
import { pointSqlViews } from './sql-views.js';
import { WriterLease } from './writer-lease.js';

const MAX_CATCH_UP = 5000;

/** One schema of a projection: its own tables, its checkpoint, and the end of each entity's chain. */
export class Store<Tables> {
  readonly tables: Kysely<Tables>;
  readonly lease: WriterLease;
  readonly setAside: SetAsideTables<Bookkeeping>;
  /** The schema that tables are in from when they go out of use until they are dropped or set aside. */
  private readonly retired: string;
  private readonly bookkeeping: Kysely<Bookkeeping>;
  private readonly committer: Committer<Tables>;

  constructor(
    database: Database,
    private readonly projection: Projection<Tables>,
    private readonly schema: string,
    private readonly isLive = false,
  ) {
    this.tables = database.withSchema(schema) as Kysely<Tables>;
    this.bookkeeping = database.withSchema(schema) as Kysely<Bookkeeping>;
    this.retired = `${schema}_old`;
    this.setAside = new SetAsideTables(this.bookkeeping, schema);
    this.committer = new Committer(this.bookkeeping, projection, schema, this.setAside);
    this.lease = new WriterLease(database, schema, projection.version);
  }

  /** Nothing if the schema doesn't exist. */
  async checkpoint(db = this.bookkeeping): Promise<Checkpoint | undefined> {
    const { rows } =
      await sql`select from pg_tables where schemaname = ${this.schema} and tablename = 'checkpoint'`.execute(db);
    if (rows.length === 0) return undefined;
    try {
      return await db.selectFrom('checkpoint').selectAll().executeTakeFirst();
    } catch (error) {
      // A rebuild that ends between the two statements renames its schema.
      if (isMissingTable(error)) return undefined;
      throw error;
    }
  }

  /**
   * Returns the checkpoint. The tables start afresh if they are missing, of another log, or not wanted as they are.
   * Live tables that have events which the log lacks are kept, in the schema that `keptIn` names.
   */
  open(log: Log, isWanted: (found: Checkpoint) => boolean = () => true): Promise<Checkpoint & { keptIn?: string }> {
    return this.locked(async (tx) => {
      const found = await this.checkpoint(tx);
      const bookmark = found && { position: found.position, eventId: found.event_id };
      if (found && bookmark && isWanted(found) && (await isInLog(log, bookmark))) return found;
      const missing = bookmark && this.isLive ? await missingUpTo(log, bookmark) : undefined;
      if (found) await this.retire(tx);
      const keptIn = missing && (await this.setAside.keep(tx, this.retired, missing));
      await sql`drop schema if exists ${sql.id(this.schema)} cascade`.execute(tx);
      await sql`create schema ${sql.id(this.schema)}`.execute(tx);
      const checkpoint =
        'create table checkpoint (version text not null, position bigint not null, event_id text not null, indexed boolean not null)';
      await this.define(tx, [checkpoint, ...HEADS_TABLE, ...this.projection.tables]);
      await this.pointSqlViews(tx);
      await this.dropRetired(tx);
      const fresh = { version: this.projection.version, position: 0, event_id: BEGINNING.eventId, indexed: false };
      await tx.insertInto('checkpoint').values(fresh).execute();
      return { ...fresh, keptIn };
    });
  }

  /** Applies entries that follow position `after`, and then batches for as long as `more` gives them, and moves the checkpoint. */
  async commit(after: number, first: Entry[], more?: More): Promise<Committed> {
    const committed = more ? undefined : await this.committer.optimistically(after, first);
    return committed ?? this.locked((tx) => this.committer.underLock(tx, after, first, more));
  }

  readonly concerns = (entry: Entry): boolean => this.committer.concerns(entry);

  index(): Promise<void> {
    return this.locked(async (tx) => {
      const marked = await tx
        .updateTable('checkpoint')
        .set({ indexed: true })
        .where('indexed', '=', false)
        .returningAll()
        .execute();
      if (marked.length > 0)
        await this.define(tx, ["set local maintenance_work_mem to '128MB'", ...(this.projection.indexes ?? [])]);
    });
  }

  /** Puts this schema in the place of another, unless it is still far behind that one, or stalls before it. */
  async replace(live: Store<Tables>, log: Log): Promise<boolean> {
    const replaced = await this.locked(async (tx) => {
      await live.lock(tx);
      const [ours, theirs] = [await this.checkpoint(tx), await live.checkpoint(tx.withSchema(live.schema))];
      if (!ours || !theirs || theirs.position - ours.position > MAX_CATCH_UP) return false;
      // Queries must not go back in time, and under load the live tables are always a little ahead. Now they stand still.
      for await (const entries of log.readRange(ours.position, theirs.position)) {
        if ((await this.committer.underLock(tx, ours.position, entries)).stall) return false;
      }
      await live.retire(tx);
      await sql`alter schema ${sql.id(this.schema)} rename to ${sql.id(live.schema)}`.execute(tx);
      await live.pointSqlViews(tx);
      return true;
    });
    if (replaced) await live.keepOrDropRetired(log);
    return replaced;
  }

  /** A page of row digests, with the checkpoint that they are of. */
  async digests(range: DigestRange): Promise<RowDigests & { position: number }> {
    const digests = await this.bookkeeping
      .transaction()
      .setIsolationLevel('repeatable read')
      .execute(async (tx) => {
        const { position, version } = await tx.selectFrom('checkpoint').selectAll().executeTakeFirstOrThrow();
        if (version !== this.projection.version)
          throw new WakelineError('unavailable', 'Its tables are of another release, and are being rebuilt');
        const page = range.heads
          ? await storedHeads(tx, range.after)
          : await this.projection.digests?.(tx as unknown as Kysely<Tables>, range, this.schema);
        // Names are looked up outside the snapshot. After a swap they lead to the new tables, as they were before they caught up.
        const { rows: unswapped } =
          await sql`select from pg_namespace where nspname = ${this.schema} and oid = to_regnamespace(${this.schema})`.execute(
            tx,
          );
        return unswapped.length > 0 ? { rows: [], next: null, ...page, position } : undefined;
      });
    return digests ?? this.digests(range);
  }

  /** Why an entity is quarantined; null if it is sound, and undefined if it has no messages. */
  async quarantineOf(kind: string, id: string): Promise<string | null | undefined> {
    const head = await this.bookkeeping
      .selectFrom('heads')
      .selectAll()
      .where('subject', '=', logSubject(kind, id))
      .executeTakeFirst();
    return straysOf(head?.quarantine)[0]?.[1] ?? (head?.revision ? null : undefined);
  }

  async quarantined(): Promise<{ count: number; some: string[] }> {
    const rows = await this.bookkeeping
      .selectFrom('heads')
      .select(({ fn }) => ['quarantine', fn.countAll<number>().over().as('count')])
      .where('quarantine', 'is not', null)
      .limit(20)
      .execute();
    return { count: rows[0]?.count ?? 0, some: rows.map(({ quarantine }) => straysOf(quarantine)[0]?.[1] ?? '') };
  }

  /** A rename locks no table, so a query that is running finishes on the old ones. And users' views stay. */
  private async retire(tx: Transaction<Bookkeeping>): Promise<void> {
    await this.dropRetired(tx);
    // An optimistic commit may have looked these tables up already. It must not land in them.
    await sql`update ${sql.id(this.schema, 'checkpoint')} set event_id = 'retired'`.execute(tx);
    await sql`alter schema ${sql.id(this.schema)} rename to ${sql.id(this.retired)}`.execute(tx);
  }

  /** After a rebuild, the retired tables may be the last place that has an event which the log has lost. */
  private async keepOrDropRetired(log: Log): Promise<void> {
    const missing = await this.setAside.missingFromLive(this.retired, log);
    if (missing) await this.locked((tx) => this.setAside.keep(tx, this.retired, missing));
    else await this.dropRetired(this.bookkeeping);
  }

  private async dropRetired(db: Kysely<Bookkeeping>): Promise<void> {
    await sql`drop schema if exists ${sql.id(this.retired)} cascade`.execute(db);
  }

  private async pointSqlViews(tx: Transaction<Bookkeeping>): Promise<void> {
    const { sqlViews } = this.projection;
    if (sqlViews && this.isLive) await this.define(tx, []).then(() => pointSqlViews<Bookkeeping>(tx, sqlViews));
  }

  private locked<T>(work: (tx: Transaction<Bookkeeping>) => Promise<T>): Promise<T> {
    return this.bookkeeping.transaction().execute((tx) => this.lock(tx).then(() => work(tx)));
  }

  /** The lock is on the schema's name. One on the checkpoint's row would stay with the old tables through a swap. */
  private async lock(tx: Transaction<Bookkeeping>): Promise<void> {
    await sql`select pg_advisory_xact_lock(hashtext(${this.schema}))`.execute(tx);
  }

  private async define(tx: Transaction<Bookkeeping>, statements: readonly string[]): Promise<void> {
    await sql`set local search_path to ${sql.id(this.schema)}`.execute(tx);
    for (const statement of statements) await sql.raw(statement).execute(tx);
  }
}
