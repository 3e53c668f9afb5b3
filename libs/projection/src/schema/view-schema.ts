import { WakelineError } from '@wakeline/domain';
import { BEGINNING, isInLog, logSubject, type Entry, type Log } from '@wakeline/log';
import { sql, type Kysely, type Transaction } from 'kysely';
import type { Database } from '../database/database.js';
import { isMissingTable } from '../database/errors.js';
import type { DigestRange, Projection, RowDigests } from '../projection.js';
import { readHeadDigests } from '../verify/digests.js';
import {
  bookmarkOfCheckpoint,
  CREATE_CHECKPOINT_TABLE,
  type BookkeepingTables,
  type Checkpoint,
} from './checkpoint.js';
import { Committer, type CommitResult, type NextBatch } from './committer.js';
import { CREATE_HEADS_TABLE, quarantineDetailOf } from './heads-table.js';
import { findLostEventsUpTo, SetAsideTables } from './set-aside.js';
import { replaceSqlViews } from './sql-views.js';
import { WriterLease } from './writer-lease.js';

/** A swap holds up the live tables while it applies the events that the new tables still lack, so these must be few. */
const MAX_EVENTS_IN_SWAP = 5000;
const MAX_LISTED_QUARANTINES = 20;

type DigestsAtCheckpoint = RowDigests & { position: number };

/**
 * One Postgres schema of a view: the projection's tables, the checkpoint, and the `heads` table. A view has a live
 * schema, which queries read. During a rebuild it has a second schema, which then replaces the live one.
 */
export class ViewSchema<Tables> {
  readonly tables: Kysely<Tables>;
  readonly lease: WriterLease;
  readonly setAside: SetAsideTables<BookkeepingTables>;
  /** The name that this schema has from when it goes out of use until it is dropped or set aside. */
  private readonly retiredName: string;
  private readonly bookkeeping: Kysely<BookkeepingTables>;
  private readonly committer: Committer<Tables>;

  constructor(
    database: Database,
    private readonly projection: Projection<Tables>,
    private readonly name: string,
    private readonly isLive = false,
  ) {
    this.tables = database.withSchema(name) as Kysely<Tables>;
    this.bookkeeping = database.withSchema(name) as Kysely<BookkeepingTables>;
    this.retiredName = `${name}_old`;
    this.setAside = new SetAsideTables(this.bookkeeping, name);
    this.committer = new Committer(this.bookkeeping, projection, name, this.setAside);
    this.lease = new WriterLease(database, name, projection.version);
  }

  /** Returns nothing if the schema doesn't exist. */
  async readCheckpoint(db = this.bookkeeping): Promise<Checkpoint | undefined> {
    const findTable = sql`select from pg_tables where schemaname = ${this.name} and tablename = 'checkpoint'`;
    const { rows } = await findTable.execute(db);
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
   * Returns the checkpoint to continue from. The tables are created afresh if they are missing, are of another log, or
   * fail `mayReuse`. Live tables that have events which the log lacks are set aside, in the schema that `setAsideIn`
   * names.
   */
  open(
    log: Log,
    mayReuse: (existing: Checkpoint) => boolean = () => true,
  ): Promise<Checkpoint & { setAsideIn?: string }> {
    return this.withLock(async (tx) => {
      const existing = await this.readCheckpoint(tx);
      if (!existing) return this.createTables(tx);

      const bookmark = bookmarkOfCheckpoint(existing);
      if (mayReuse(existing) && (await isInLog(log, bookmark))) return existing;

      const lostEvents = this.isLive ? await findLostEventsUpTo(log, bookmark) : undefined;
      await this.retire(tx);
      const setAsideIn = lostEvents && (await this.setAside.add(tx, this.retiredName, lostEvents));
      const checkpoint = await this.createTables(tx);
      return { ...checkpoint, setAsideIn };
    });
  }

  /**
   * Applies the entries that follow position `after`, and moves the checkpoint, in one transaction.
   * For a backlog, `nextBatch` gives that transaction further batches.
   */
  async commit(after: number, firstBatch: Entry[], nextBatch?: NextBatch): Promise<CommitResult> {
    if (!nextBatch) {
      const result = await this.committer.commitOptimistically(after, firstBatch);
      if (result) return result;
    }
    return this.withLock((tx) => this.committer.commitUnderLock(tx, after, firstBatch, nextBatch));
  }

  /** Whether an entry can change anything but the checkpoint. */
  readonly isRelevant = (entry: Entry): boolean => this.committer.isRelevant(entry);

  /** Creates the projection's indexes, unless they exist. */
  createIndexes(): Promise<void> {
    return this.withLock(async (tx) => {
      const newlyMarked = await tx
        .updateTable('checkpoint')
        .set({ indexed: true })
        .where('indexed', '=', false)
        .returningAll()
        .execute();
      if (newlyMarked.length === 0) return;

      await this.runInSchema(tx, ["set local maintenance_work_mem to '128MB'", ...(this.projection.indexes ?? [])]);
    });
  }

  /**
   * Ends a rebuild by putting this schema in the place of the live schema.
   * It returns false, and swaps nothing, if this schema is still far behind the live one, or stalls before reaching it.
   */
  async replace(live: ViewSchema<Tables>, log: Log): Promise<boolean> {
    const isReplaced = await this.withLock(async (tx) => {
      await live.lock(tx);
      const ownCheckpoint = await this.readCheckpoint(tx);
      const liveCheckpoint = await live.readCheckpoint(tx.withSchema(live.name));
      if (!ownCheckpoint || !liveCheckpoint) return false;
      if (liveCheckpoint.position - ownCheckpoint.position > MAX_EVENTS_IN_SWAP) return false;

      // Queries must not go back in time, and under load the live tables are always a little ahead.
      // Their lock now holds them still, so these tables can catch up.
      for await (const entries of log.readRange(ownCheckpoint.position, liveCheckpoint.position)) {
        const { stall } = await this.committer.commitUnderLock(tx, ownCheckpoint.position, entries);
        if (stall) return false;
      }

      await live.retire(tx);
      await sql`alter schema ${sql.id(this.name)} rename to ${sql.id(live.name)}`.execute(tx);
      await live.updateSqlViews(tx);
      return true;
    });
    if (isReplaced) await live.setAsideOrDropRetired(log);
    return isReplaced;
  }

  /**
   * A page of row digests, with the checkpoint that they are of. It tries again if a rebuild swaps the tables
   * meanwhile.
   */
  async readDigests(range: DigestRange): Promise<DigestsAtCheckpoint> {
    const digests = await this.bookkeeping
      .transaction()
      .setIsolationLevel('repeatable read')
      .execute((tx) => this.readDigestsUnlessSwapped(tx, range));
    return digests ?? this.readDigests(range);
  }

  private async readDigestsUnlessSwapped(
    tx: Transaction<BookkeepingTables>,
    range: DigestRange,
  ): Promise<DigestsAtCheckpoint | undefined> {
    const { position, version } = await tx.selectFrom('checkpoint').selectAll().executeTakeFirstOrThrow();
    if (version !== this.projection.version) {
      throw new WakelineError('unavailable', 'Its tables are of another release, and are being rebuilt');
    }

    const page = range.heads
      ? await readHeadDigests(tx, range.after)
      : await this.projection.digests?.(tx as unknown as Kysely<Tables>, range, this.name);

    // Postgres looks up names outside the transaction's snapshot. After a swap the names lead to the new tables, but
    // the snapshot shows those tables as they were before they caught up. So check that the name still means the same
    // schema.
    const findSameSchema = sql`select from pg_namespace where nspname = ${this.name} and oid = to_regnamespace(${this.name})`;
    const { rows: sameSchema } = await findSameSchema.execute(tx);
    return sameSchema.length > 0 ? { rows: [], next: null, ...page, position } : undefined;
  }

  /** Returns nothing if the view has seen no message of the entity. */
  async readEntityStatus(kind: string, id: string): Promise<{ quarantineDetail?: string } | undefined> {
    const head = await this.bookkeeping
      .selectFrom('heads')
      .selectAll()
      .where('subject', '=', logSubject(kind, id))
      .executeTakeFirst();

    const quarantineDetail = quarantineDetailOf(head?.quarantine);
    if (quarantineDetail !== undefined) return { quarantineDetail };
    return head?.revision ? {} : undefined;
  }

  /** What the schema's tables and their indexes take on disk. */
  async readBytes(): Promise<number> {
    const { rows } = await sql<{ bytes: number }>`
      select coalesce(sum(pg_total_relation_size(pg_class.oid)), 0)::float8 as bytes
      from pg_class join pg_namespace on pg_namespace.oid = relnamespace
      where nspname = ${this.name} and relkind = 'r'`.execute(this.bookkeeping);
    return rows[0]?.bytes ?? 0;
  }

  /** How many entities are quarantined, and why for some of them. */
  async listQuarantines(): Promise<{ count: number; details: string[] }> {
    const rows = await this.bookkeeping
      .selectFrom('heads')
      .select(({ fn }) => ['quarantine', fn.countAll<number>().over().as('count')])
      .where('quarantine', 'is not', null)
      .limit(MAX_LISTED_QUARANTINES)
      .execute();
    const details = rows.map(({ quarantine }) => quarantineDetailOf(quarantine) ?? '');
    return { count: rows[0]?.count ?? 0, details };
  }

  private async createTables(tx: Transaction<BookkeepingTables>): Promise<Checkpoint> {
    await sql`drop schema if exists ${sql.id(this.name)} cascade`.execute(tx);
    await sql`create schema ${sql.id(this.name)}`.execute(tx);
    await this.runInSchema(tx, [CREATE_CHECKPOINT_TABLE, ...CREATE_HEADS_TABLE, ...this.projection.tables]);

    // Users' SQL views are moved first, or they would be dropped with the retired tables.
    await this.updateSqlViews(tx);
    await this.dropRetired(tx);

    const checkpoint = { version: this.projection.version, position: 0, event_id: BEGINNING.eventId, indexed: false };
    await tx.insertInto('checkpoint').values(checkpoint).execute();
    return checkpoint;
  }

  /**
   * Takes the tables out of use by renaming their schema. Unlike a drop, a rename locks no table, so a running query
   * finishes on the old tables, and users' SQL views stay.
   */
  private async retire(tx: Transaction<BookkeepingTables>): Promise<void> {
    await this.dropRetired(tx);
    // An optimistic commit may have looked these tables up already. Changing the checkpoint makes that commit fail.
    await sql`update ${sql.id(this.name, 'checkpoint')} set event_id = 'retired'`.execute(tx);
    await sql`alter schema ${sql.id(this.name)} rename to ${sql.id(this.retiredName)}`.execute(tx);
  }

  /** After a rebuild, the retired tables may be the last place that has an event which the log has lost. */
  private async setAsideOrDropRetired(log: Log): Promise<void> {
    const lostEvents = await this.setAside.findEventsLostInRebuild(this.retiredName, log);
    if (lostEvents) await this.withLock((tx) => this.setAside.add(tx, this.retiredName, lostEvents));
    else await this.dropRetired(this.bookkeeping);
  }

  private async dropRetired(db: Kysely<BookkeepingTables>): Promise<void> {
    await sql`drop schema if exists ${sql.id(this.retiredName)} cascade`.execute(db);
  }

  private async updateSqlViews(tx: Transaction<BookkeepingTables>): Promise<void> {
    const { sqlViews } = this.projection;
    if (!sqlViews || !this.isLive) return;
    await this.setSearchPath(tx);
    await replaceSqlViews<BookkeepingTables>(tx, sqlViews);
  }

  private withLock<T>(work: (tx: Transaction<BookkeepingTables>) => Promise<T>): Promise<T> {
    return this.bookkeeping.transaction().execute(async (tx) => {
      await this.lock(tx);
      return work(tx);
    });
  }

  /** The lock is on the schema's name. A lock on the checkpoint's row would stay with the old tables through a swap. */
  private async lock(tx: Transaction<BookkeepingTables>): Promise<void> {
    await sql`select pg_advisory_xact_lock(hashtext(${this.name}))`.execute(tx);
  }

  /** Runs statements whose tables are named with no schema. */
  private async runInSchema(tx: Transaction<BookkeepingTables>, statements: readonly string[]): Promise<void> {
    await this.setSearchPath(tx);
    for (const statement of statements) await sql.raw(statement).execute(tx);
  }

  private async setSearchPath(tx: Transaction<BookkeepingTables>): Promise<void> {
    await sql`set local search_path to ${sql.id(this.name)}`.execute(tx);
  }
}
