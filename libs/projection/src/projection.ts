import type { Link } from '@wakeline/log';
import { sql, type Kysely } from 'kysely';

/** A read model: tables in a Postgres schema of their own, and how events change them. It has no other effect. */
export interface Projection<Tables> {
  name: string;
  /** When this changes, the tables are dropped and filled again from the log. */
  version: string;
  /** The kinds whose events it takes; all of them if left out. */
  kinds?: readonly string[];
  /** The statements that make its tables, with names unqualified. */
  tables: readonly string[];
  apply(tables: Writer<Tables>, links: readonly Link[]): Promise<void>;
}

/** A projection's tables, inside the transaction of one batch. */
export class Writer<Tables> {
  constructor(
    readonly db: Kysely<Tables>,
    private readonly schema: string,
  ) {}

  /**
   * Inserts rows. With a key, a row replaces the one that has that key.
   * They travel as one JSON parameter, so no batch is too large for the protocol's 65,535.
   */
  async insert<Name extends keyof Tables & string>(
    name: Name,
    rows: readonly Tables[Name][],
    key?: keyof Tables[Name] & string,
  ): Promise<void> {
    if (!rows[0]) return;
    const table = sql.id(this.schema, name);
    const updates = Object.keys(rows[0]).map((column) => sql`${sql.id(column)} = excluded.${sql.id(column)}`);
    const onConflict = key ? sql`on conflict (${sql.id(key)}) do update set ${sql.join(updates)}` : sql``;
    const source = sql`json_populate_recordset(null::${table}, ${JSON.stringify(rows)}::text::json)`;
    await sql`insert into ${table} select * from ${source} ${onConflict}`.execute(this.db);
  }
}

/** A condition for a column to be one of many values, in one parameter. */
export function anyOf(values: Iterable<string>): ReturnType<typeof sql<string>> {
  return sql<string>`any(${[...new Set(values)]}::text[])`;
}
