import { isDeepStrictEqual } from 'node:util';
import { bookmarkOf, isTombstone, logSubject, SYSTEM_SUBJECT, type Entry, type Link } from '@wakeline/log';
import { sql, type Kysely, type RawBuilder, type Transaction } from 'kysely';
import { LRUCache } from 'lru-cache';
import { Chains, type HeadRow } from './chains.js';
import type { Kept, Projection } from './projection.js';
import type { SetAsideTables } from './set-aside.js';
import type { Traced } from './spans.js';
import { Writer, type Write } from './writer.js';

/** A transaction keeps each entity that it touches in memory. */
const MAX_ENTITIES = 20_000;
const MAX_TRACED = 1000;
const KEPT_BYTES = 4 * 1024 * 1024;
const ALWAYS = sql`true`;

export interface Checkpoint {
  version: string;
  position: number;
  event_id: string;
  indexed: boolean;
}

export interface Bookkeeping {
  checkpoint: Checkpoint;
  heads: HeadRow;
}

export interface Committed extends Pick<Chains, 'stall' | 'quarantined'> {
  position: number;
  traced: Traced[];
}

/** Gives the next batch of a backlog, or nothing when it is time to commit. */
export type More = () => Promise<Entry[] | undefined>;

/** One checkpoint of one set of tables. A swap changes the tables, and not their names. */
interface Place {
  tables: string;
  position: number;
  eventId: string;
}

type Applied = Omit<Committed, 'position'> & { to: Place };

/** Applies entries to one schema, and moves its checkpoint with them or not at all. */
export class Committer<Tables> {
  private readonly prefixes: string[];
  /** Rows as this replica last wrote them. They hold at one place, and at no other. */
  private readonly kept = new LRUCache<string, object>({ maxSize: KEPT_BYTES });
  private keptAt: Place | undefined;

  constructor(
    private readonly bookkeeping: Kysely<Bookkeeping>,
    private readonly projection: Projection<Tables>,
    private readonly schema: string,
    private readonly setAside: SetAsideTables<Bookkeeping>,
  ) {
    this.prefixes = projection.kinds?.map((kind) => logSubject(kind, '')) ?? [''];
  }

  /** Whether an entry can change anything but the checkpoint. The system's events record removals, of any kind. */
  readonly concerns = (entry: Entry): boolean => entry.subject === SYSTEM_SUBJECT || this.takes(entry);

  private readonly takes = ({ subject }: Entry): boolean => this.prefixes.some((prefix) => subject.startsWith(prefix));

  /** In a transaction that has the schema's lock. */
  async underLock(tx: Transaction<Bookkeeping>, after: number, first: Entry[], more?: More): Promise<Committed> {
    const { version, ...from } = await tx
      .selectFrom('checkpoint')
      .select(['version', 'position', 'event_id as eventId', sql<string>`tableoid::text`.as('tables')])
      .executeTakeFirstOrThrow();
    if (from.position < after || version !== this.projection.version)
      throw new Error('The checkpoint was reset by another process');
    if (!isDeepStrictEqual(from, this.keptAt)) this.kept.clear();
    const applied = await this.apply(tx, (write) => write.statement(ALWAYS).execute(tx), from, first, more);
    // A late optimistic commit to a rebuild's tables can land after the swap, with the lock on their former name.
    const { rows } = await this.move(from, applied.to).execute(tx);
    if (rows.length === 0) throw new Error('The checkpoint was moved by another process');
    return this.settle(applied);
  }

  /**
   * Commits with no lock while it reads, and as a rule in one statement. That assumes that the schema is as this replica left it.
   * If the schema has changed, it writes nothing and gives nothing.
   */
  async optimistically(after: number, entries: Entry[]): Promise<Committed | undefined> {
    const from = this.keptAt;
    if (from?.position !== after) return undefined;
    const writes: Write[] = [];
    // Rows that are read with no lock may be another writer's, and fail to fold. A real fault comes again under the lock.
    const applied = await this.apply(this.bookkeeping, (write) => writes.push(write), from, entries).catch(
      () => undefined,
    );
    if (!applied) return undefined;
    const moves = async (db: Kysely<Bookkeeping>, along: Write[]): Promise<boolean> => {
      const parts = along.map(
        (write) => sql`, ${sql.id(`to ${write.table}`)} as (${write.statement(sql`exists (select from moved)`)})`,
      );
      const all = sql`with moved as (${this.move(from, applied.to)}) ${sql.join(parts, sql``)} select from moved`;
      return (await all.execute(db)).rows.length > 0;
    };
    // The parts of a statement don't see one another, so a table can be in only one.
    const moved =
      new Set(writes.map(({ table }) => table)).size === writes.length
        ? await moves(this.bookkeeping, writes)
        : await this.bookkeeping.transaction().execute(async (tx) => {
            if (!(await moves(tx, []))) return false;
            for (const write of writes) await write.statement(ALWAYS).execute(tx);
            return true;
          });
    return moved ? this.settle(applied) : undefined;
  }

  /** It gives no row if the checkpoint is elsewhere, or another has the schema's lock. */
  private move(from: Place, to: Place): RawBuilder<unknown> {
    return sql`
      update ${sql.id(this.schema, 'checkpoint')} set position = ${to.position}, event_id = ${to.eventId}
      where tableoid = ${from.tables}::text::oid and position = ${from.position} and event_id = ${from.eventId}
        and version = ${this.projection.version} and (select pg_try_advisory_xact_lock(hashtext(${this.schema})))
      returning position`;
  }

  private settle({ to, ...rest }: Applied): Committed {
    this.keptAt = to;
    return { position: to.position, ...rest };
  }

  private async apply(
    db: Kysely<Bookkeeping>,
    take: (write: Write) => unknown,
    from: Place,
    first: Entry[],
    more?: More,
  ): Promise<Applied> {
    this.keptAt = undefined;
    const heads = db as unknown as Kysely<{ heads: HeadRow }>;
    const tables = db as unknown as Kysely<Tables>;
    const chains = new Chains(new Writer(heads, this.schema, take), this.takes, this.kept as unknown as Kept<HeadRow>);
    const work = this.projection.begin(new Writer(tables, this.schema, take), this.kept);
    const traced: Traced[] = [];
    const tombstones: Link[] = [];
    let applying: Promise<void> | undefined;
    try {
      for (
        let entries: Entry[] | undefined = first;
        entries;
        entries = chains.stall || chains.size >= MAX_ENTITIES ? undefined : await more?.()
      ) {
        // Another replica may have applied some of these already.
        const links = await chains.link(entries.filter(({ position }) => position > from.position));
        for (const {
          head,
          event: { traceparent },
        } of links)
          if (traceparent && traced.length < MAX_TRACED) traced.push({ position: head.position, traceparent });
        tombstones.push(...links.filter(({ kind, event }) => isTombstone(kind, event)));
        // Postgres works on one batch while we read and check the next.
        await applying;
        (applying = work.apply(links)).catch(() => undefined);
      }
    } finally {
      await applying;
    }
    const { last, stall, quarantined } = chains;
    if (!last) return { to: from, stall, quarantined, traced };
    await chains.finish();
    await work.finish?.();
    await this.setAside.erase(db, tombstones);
    const { position, eventId } = bookmarkOf(last);
    return { to: { ...from, position, eventId }, stall, quarantined, traced };
  }
}
