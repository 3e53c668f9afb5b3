import { isDeepStrictEqual } from 'node:util';
import { bookmarkOf, isTombstone, logSubject, SYSTEM_SUBJECT, type Entry, type Link } from '@wakeline/log';
import { sql, type Kysely, type RawBuilder, type Transaction } from 'kysely';
import { LRUCache } from 'lru-cache';
import type { Projection, RowCache, TransactionWork } from '../projection.js';
import { ChainValidator } from './chain-validator.js';
import type { BookkeepingTables } from './checkpoint.js';
import type { HeadRow } from './heads-table.js';
import type { SetAsideTables } from './set-aside.js';
import { TableWriter, type TableWrite } from './table-writer.js';

/** A transaction keeps each entity that it touches in memory, so it takes no more batches once it has this many. */
const MAX_ENTITIES = 20_000;
const MAX_TRACED_EVENTS = 1000;
const MAX_CACHE_BYTES = 4 * 1024 * 1024;
const ALWAYS = sql`true`;

export interface CommitResult {
  /** Where the checkpoint is now. */
  position: number;
  /** Why the view can't go past `position`, if it can't. */
  stall: string | undefined;
  /** What was wrong with each message that quarantined an entity in this commit. */
  quarantineDetails: string[];
  tracedEvents: TracedEvent[];
}

/** An event that was committed to a view, and the OpenTelemetry trace that it was written in. */
export interface TracedEvent {
  position: number;
  traceparent: string;
}

/** Gives a transaction the next batch of a backlog, or nothing when it is time to commit. */
export type NextBatch = () => Promise<Entry[] | undefined>;

/**
 * A checkpoint, and the tables that it is of. A rebuild swaps in other tables under the same names, so names can't
 * identify them.
 */
interface TablesCheckpoint {
  /** Postgres's id of the `checkpoint` table. */
  tableOid: string;
  position: number;
  eventId: string;
}

/** The result of applying entries, before the checkpoint has been moved to `target`. */
type AppliedEntries = Omit<CommitResult, 'position'> & { target: TablesCheckpoint };

/**
 * Applies entries of the log to the tables of one schema. The rows and the checkpoint are committed together or not at
 * all, so each event is applied once, whichever replica writes.
 *
 * `commitOptimistically` is the fast way, for a view that keeps up. `commitUnderLock` always works.
 */
export class Committer<Tables> {
  private readonly subjectPrefixes: string[];
  /** Rows as this replica last wrote them. They are valid only while the tables are still at `lastCommit`. */
  private readonly cache = new LRUCache<string, object>({ maxSize: MAX_CACHE_BYTES });
  /**
   * Where this replica's last commit left the tables. It is unset from the start of a commit until that commit
   * succeeds.
   */
  private lastCommit: TablesCheckpoint | undefined;

  constructor(
    private readonly bookkeeping: Kysely<BookkeepingTables>,
    private readonly projection: Projection<Tables>,
    private readonly schema: string,
    private readonly setAside: SetAsideTables<BookkeepingTables>,
  ) {
    this.subjectPrefixes = projection.kinds?.map((kind) => logSubject(kind, '')) ?? [''];
  }

  /**
   * Whether an entry can change anything but the checkpoint. The system's events can, since a removal lifts a
   * quarantine.
   */
  isRelevant(entry: Entry): boolean {
    return entry.subject === SYSTEM_SUBJECT || this.isOfProjectedKind(entry);
  }

  private readonly isOfProjectedKind = ({ subject }: Entry): boolean =>
    this.subjectPrefixes.some((prefix) => subject.startsWith(prefix));

  /** Applies the entries that follow position `after`, in a transaction that has the schema's lock. */
  async commitUnderLock(
    tx: Transaction<BookkeepingTables>,
    after: number,
    firstBatch: Entry[],
    nextBatch?: NextBatch,
  ): Promise<CommitResult> {
    const { version, ...start } = await tx
      .selectFrom('checkpoint')
      .select(['version', 'position', 'event_id as eventId', sql<string>`tableoid::text`.as('tableOid')])
      .executeTakeFirstOrThrow();
    if (start.position < after || version !== this.projection.version) {
      throw new Error('The checkpoint was reset by another process');
    }
    if (!isDeepStrictEqual(start, this.lastCommit)) this.cache.clear();

    const writeNow = (write: TableWrite): Promise<unknown> => write.statement(ALWAYS).execute(tx);
    const applied = await this.applyEntries(tx, writeNow, start, firstBatch, nextBatch);

    // The lock does not rule out every other writer. A late optimistic commit to a rebuild's tables can land after the
    // swap, since it takes the lock on the former name of those tables.
    const { rows } = await this.checkpointUpdate(start, applied.target).execute(tx);
    if (rows.length === 0) throw new Error('The checkpoint was moved by another process');
    return this.recordCommit(applied);
  }

  /**
   * Applies the entries that follow position `after`, on the assumption that the tables are as this replica left them.
   * It reads with no lock, and as a rule writes with one statement. If the assumption fails, it writes and returns
   * nothing.
   */
  async commitOptimistically(after: number, entries: Entry[]): Promise<CommitResult | undefined> {
    const start = this.lastCommit;
    if (start?.position !== after) return undefined;

    const writes: TableWrite[] = [];
    let applied: AppliedEntries;
    try {
      applied = await this.applyEntries(this.bookkeeping, (write) => writes.push(write), start, entries);
    } catch {
      // Rows that are read with no lock may be another writer's, and fail to fold. A real error comes again under the
      // lock.
      return undefined;
    }

    const isCommitted = await this.writeIfCheckpointMoves(this.checkpointUpdate(start, applied.target), writes);
    return isCommitted ? this.recordCommit(applied) : undefined;
  }

  /** Runs the update of the checkpoint, and the writes only if that update finds its row. It returns whether it did. */
  private async writeIfCheckpointMoves(update: RawBuilder<unknown>, writes: TableWrite[]): Promise<boolean> {
    // The parts of one statement don't see one another's changes, so a statement can write each table only once.
    const writtenTables = new Set(writes.map(({ table }) => table));
    if (writtenTables.size === writes.length) return runAsOneStatement(this.bookkeeping, update, writes);

    return this.bookkeeping.transaction().execute(async (tx) => {
      const hasMoved = await runAsOneStatement(tx, update, []);
      if (!hasMoved) return false;
      for (const write of writes) await write.statement(ALWAYS).execute(tx);
      return true;
    });
  }

  /**
   * The statement that moves the checkpoint. It gives no row if the checkpoint is elsewhere, or another session has the
   * lock.
   */
  private checkpointUpdate(from: TablesCheckpoint, to: TablesCheckpoint): RawBuilder<unknown> {
    return sql`
      update ${sql.id(this.schema, 'checkpoint')} set position = ${to.position}, event_id = ${to.eventId}
      where tableoid = ${from.tableOid}::text::oid and position = ${from.position} and event_id = ${from.eventId}
        and version = ${this.projection.version} and (select pg_try_advisory_xact_lock(hashtext(${this.schema})))
      returning position`;
  }

  private recordCommit({ target, ...result }: AppliedEntries): CommitResult {
    this.lastCommit = target;
    return { position: target.position, ...result };
  }

  /** Runs the projection on the entries after `start`. Rows are read from `db`, and each write goes to `onWrite`. */
  private async applyEntries(
    db: Kysely<BookkeepingTables>,
    onWrite: (write: TableWrite) => unknown,
    start: TablesCheckpoint,
    firstBatch: Entry[],
    nextBatch?: NextBatch,
  ): Promise<AppliedEntries> {
    // The cache is about to get rows that may never be committed.
    this.lastCommit = undefined;

    const headsDb = db as unknown as Kysely<{ heads: HeadRow }>;
    const headsCache = this.cache as unknown as RowCache<HeadRow>;
    const validator = new ChainValidator(
      new TableWriter(headsDb, this.schema, onWrite),
      this.isOfProjectedKind,
      headsCache,
    );

    const projectionDb = db as unknown as Kysely<Tables>;
    const work = this.projection.begin(new TableWriter(projectionDb, this.schema, onWrite), this.cache);
    const { tracedEvents, tombstones } = await applyBatches(validator, work, start.position, firstBatch, nextBatch);

    const { lastEntry, stall, quarantineDetails } = validator;
    if (!lastEntry) return { target: start, stall, quarantineDetails, tracedEvents };

    await validator.saveHeads();
    await work.finish?.();
    await this.setAside.eraseEntities(db, tombstones);
    return { target: { ...start, ...bookmarkOf(lastEntry) }, stall, quarantineDetails, tracedEvents };
  }
}

/**
 * Validates each batch and gives it to the projection, until the batches end, the view stalls or the transaction is
 * full.
 */
async function applyBatches(
  validator: ChainValidator,
  work: TransactionWork,
  checkpointPosition: number,
  firstBatch: Entry[],
  nextBatch: NextBatch | undefined,
): Promise<{ tracedEvents: TracedEvent[]; tombstones: Link[] }> {
  const tracedEvents: TracedEvent[] = [];
  const tombstones: Link[] = [];
  let applying: Promise<void> | undefined;
  let batch: Entry[] | undefined = firstBatch;
  try {
    while (batch) {
      // Another replica may have applied some of these entries already.
      const links = await validator.validate(batch.filter(({ position }) => position > checkpointPosition));
      for (const link of links) {
        const { traceparent } = link.event;
        if (traceparent && tracedEvents.length < MAX_TRACED_EVENTS) {
          tracedEvents.push({ position: link.head.position, traceparent });
        }
        if (isTombstone(link.kind, link.event)) tombstones.push(link);
      }

      // Postgres works on one batch while we read and validate the next. A failure is thrown by the next
      // `await applying`.
      await applying;
      applying = work.apply(links);
      applying.catch(() => undefined);

      if (validator.stall || validator.entityCount >= MAX_ENTITIES) break;
      batch = await nextBatch?.();
    }
  } finally {
    await applying;
  }
  return { tracedEvents, tombstones };
}

/** Returns whether the update of the checkpoint found its row. If it did not, none of the writes has any effect. */
async function runAsOneStatement(
  db: Kysely<BookkeepingTables>,
  checkpointUpdate: RawBuilder<unknown>,
  writes: TableWrite[],
): Promise<boolean> {
  // The statement is `with moved as (<update>), "to <table>" as (<write>), … select from moved`.
  const hasMoved = sql`exists (select from moved)`;
  const clauses = writes.map((write) => sql`, ${sql.id(`to ${write.table}`)} as (${write.statement(hasMoved)})`);
  const statement = sql`with moved as (${checkpointUpdate}) ${sql.join(clauses, sql``)} select from moved`;
  const { rows } = await statement.execute(db);
  return rows.length > 0;
}
