import { LOG } from '@wakeline/domain';
import { BEGINNING, bookmarkOf, link, logSubject, type Bookmark, type Entry, type Link } from '@wakeline/log';
import { sql, type Kysely, type Transaction } from 'kysely';
import type { Database } from './database.js';
import { anyOf, Writer, type Projection } from './projection.js';

interface Bookkeeping {
  checkpoint: { version: string; position: number; event_id: string };
  heads: { subject: string; position: number; revision: number; hash: string; quarantine: string | null };
}

const BOOKKEEPING = [
  'create table checkpoint (version text not null, position bigint not null, event_id text not null)',
  `create table heads (subject text collate "C" primary key, position bigint not null, revision bigint not null,
     hash text not null, quarantine text) with (fillfactor = 70)`,
  'create index on heads (subject) where quarantine is not null',
];

export interface Committed {
  position: number;
  /** Why the batch ended early, at an event that this release can't read. */
  stall?: string | undefined;
  /** Why entities were newly quarantined. */
  quarantined: string[];
}

/** One projection's schema: its own tables, its checkpoint, and the end of each entity's chain. */
export class Store<Tables> {
  readonly tables: Kysely<Tables>;
  private readonly books: Kysely<Bookkeeping>;
  private readonly schema: string;

  constructor(
    database: Database,
    private readonly projection: Projection<Tables>,
  ) {
    this.schema = `wakeline_${projection.name}`;
    this.tables = database.withSchema(this.schema) as Kysely<Tables>;
    this.books = database.withSchema(this.schema) as Kysely<Bookkeeping>;
  }

  /** Returns the checkpoint. The tables start afresh if they are missing, of another version, or of another log. */
  open(isInLog: (checkpoint: Bookmark) => Promise<boolean>): Promise<{ position: number; discarded: boolean }> {
    return this.books.transaction().execute(async (tx) => {
      // Replicas that start together must not both make the tables.
      await sql`select pg_advisory_xact_lock(hashtext(${this.schema}))`.execute(tx);
      const found =
        await sql`select from pg_tables where schemaname = ${this.schema} and tablename = 'checkpoint'`.execute(tx);
      const row = found.rows.length ? await tx.selectFrom('checkpoint').selectAll().executeTakeFirst() : undefined;
      const { version } = this.projection;
      if (row?.version === version && (await isInLog({ position: row.position, eventId: row.event_id }))) {
        return { position: row.position, discarded: false };
      }
      await sql`drop schema if exists ${sql.id(this.schema)} cascade`.execute(tx);
      await sql`create schema ${sql.id(this.schema)}`.execute(tx);
      await sql`set local search_path to ${sql.id(this.schema)}`.execute(tx);
      for (const statement of [...BOOKKEEPING, ...this.projection.tables]) await sql.raw(statement).execute(tx);
      await tx.insertInto('checkpoint').values({ version, position: 0, event_id: BEGINNING.eventId }).execute();
      return { position: 0, discarded: row !== undefined };
    });
  }

  /** Applies the entries that follow position `after`, and moves the checkpoint, in one transaction. */
  commit(after: number, entries: readonly Entry[]): Promise<Committed> {
    return this.books.transaction().execute(async (tx) => {
      const checkpoint = await tx.selectFrom('checkpoint').selectAll().forUpdate().executeTakeFirstOrThrow();
      if (checkpoint.position < after || checkpoint.version !== this.projection.version) {
        throw new Error('The checkpoint was reset by another process');
      }
      // Another replica may have applied some of these already.
      const fresh = entries.filter(({ position }) => position > checkpoint.position);
      const { links, heads, last, ...faults } = await this.chain(tx, fresh);
      if (!last) return { position: checkpoint.position, ...faults };
      await new Writer<Bookkeeping>(tx, this.schema).insert('heads', heads, 'subject');
      await this.projection.apply(new Writer(tx as unknown as Kysely<Tables>, this.schema), links);
      const { position, eventId } = bookmarkOf(last);
      await tx.updateTable('checkpoint').set({ position, event_id: eventId }).execute();
      return { position, ...faults };
    });
  }

  private async chain(
    tx: Transaction<Bookkeeping>,
    entries: readonly Entry[],
  ): Promise<Omit<Committed, 'position'> & { links: Link[]; heads: Bookkeeping['heads'][]; last?: Entry | undefined }> {
    const { kinds } = this.projection;
    const wanted = ({ subject }: Entry): boolean => kinds?.some((kind) => subject.startsWith(`${LOG}${kind}.`)) ?? true;
    const subjects = entries.filter(wanted).map(keyOf);
    const rows = await tx.selectFrom('heads').selectAll().where('subject', '=', anyOf(subjects)).execute();
    const heads = new Map(rows.map((row) => [row.subject, row]));
    const links: Link[] = [];
    const quarantined: string[] = [];
    let last: Entry | undefined;
    for (const entry of entries) {
      const subject = keyOf(entry);
      const head = heads.get(subject);
      if (wanted(entry) && !head?.quarantine) {
        const next = link(entry, head);
        if (!('fault' in next)) {
          links.push(next);
          heads.set(subject, { subject, ...next.head, quarantine: null });
        } else if (next.fault === 'newer_event') {
          return { links, heads: [...heads.values()], last, quarantined, stall: next.detail };
        } else {
          quarantined.push(next.detail);
          heads.set(subject, {
            position: 0,
            revision: 0,
            hash: '',
            ...head,
            subject,
            quarantine: printable(next.detail),
          });
        }
      }
      last = entry;
    }
    return { links, heads: [...heads.values()], last, quarantined };
  }

  /** Why an entity is quarantined; null if it is sound, and undefined if it has no messages. */
  async quarantineOf(kind: string, id: string): Promise<string | null | undefined> {
    const head = this.books.selectFrom('heads').select('quarantine').where('subject', '=', logSubject(kind, id));
    return (await head.executeTakeFirst())?.quarantine;
  }

  async countQuarantined(): Promise<number> {
    const count = this.books.selectFrom('heads').select(({ fn }) => fn.countAll<number>().as('count'));
    return (await count.where('quarantine', 'is not', null).executeTakeFirstOrThrow()).count;
  }
}

// A message that names no entity may have any subject at all, and must still fit an index.
function keyOf({ subject }: Entry): string {
  return printable(subject.slice(0, 300));
}

function printable(text: string): string {
  return text.replace(/[^ -~]/g, '?');
}
