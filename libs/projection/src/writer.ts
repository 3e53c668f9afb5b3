import { sql, type Kysely, type RawBuilder } from 'kysely';

type Sql = RawBuilder<unknown>;

/** A condition for a column to be one of many values, in one parameter. */
export function anyOf(values: Iterable<string>): RawBuilder<string> {
  return sql<string>`any(${[...new Set(values)]}::text[])`;
}

/** A change to one table. Its statement does nothing unless the condition holds. */
export interface Write {
  table: string;
  statement(condition: Sql): Sql;
}

/** What the view of a kind does with its tables. Each of their rows belongs to one entity, and has its `id`. */
export interface RowWriter<Tables> {
  /** With a key, a row replaces the one that has that key. */
  insert<Name extends keyof Tables & string>(
    name: Name,
    rows: readonly Tables[Name][],
    key?: keyof Tables[Name] & string,
  ): Promise<void>;
  /** The rows that have these keys. It is only for a table whose rows are inserted with that key. */
  find<Name extends keyof Tables & string>(
    name: Name,
    key: keyof Tables[Name] & string,
    values: Iterable<string>,
  ): Promise<Tables[Name][]>;
  /** Deletes the rows of these entities. It is only for a table whose rows are inserted with no key. */
  deleteOf(name: keyof Tables & string, ids: readonly string[]): Promise<void>;
}

/**
 * A projection's tables, for one commit. Writes to one table keep their order. Nothing else, not even the query of a
 * write to another table, may depend on whether it sees them: they may be held back until the commit.
 */
export class Writer<Tables> implements RowWriter<Tables> {
  constructor(
    private readonly db: Kysely<Tables>,
    private readonly schema: string,
    private readonly take: (write: Write) => unknown,
  ) {}

  table(name: keyof Tables & string): Sql {
    return sql.id(this.schema, name);
  }

  async find<Name extends keyof Tables & string>(
    name: Name,
    key: keyof Tables[Name] & string,
    values: Iterable<string>,
  ): Promise<Tables[Name][]> {
    const wanted = [...values];
    if (wanted.length === 0) return [];
    const query = sql<Tables[Name]>`select * from ${this.table(name)} where ${sql.id(key)} = ${anyOf(wanted)}`;
    return (await query.execute(this.db)).rows;
  }

  async deleteOf(name: keyof Tables & string, ids: readonly string[]): Promise<void> {
    if (ids.length > 0) await this.delete(name, sql`id = ${anyOf(ids)}`);
  }

  /** The rows travel as one JSON parameter, so no batch is too large for the protocol's 65,535. */
  async insert<Name extends keyof Tables & string>(
    name: Name,
    rows: readonly Tables[Name][],
    key?: keyof Tables[Name] & string,
  ): Promise<void> {
    if (!rows[0]) return;
    const updates = Object.keys(rows[0]).map((column) => sql`${sql.id(column)} = excluded.${sql.id(column)}`);
    await this.insertFrom(
      name,
      sql`select * from json_populate_recordset(null::${this.table(name)}, ${JSON.stringify(rows)}::text::json)`,
      key && sql`on conflict (${sql.id(key)}) do update set ${sql.join(updates)}`,
    );
  }

  /** Inserts the rows that a query gives. */
  async insertFrom(table: keyof Tables & string, query: Sql, onConflict: Sql = sql``): Promise<void> {
    const statement = (condition: Sql): Sql =>
      sql`insert into ${this.table(table)} select * from (${query}) as given where ${condition} ${onConflict}`;
    await this.take({ table, statement });
  }

  async delete(table: keyof Tables & string, where: Sql): Promise<void> {
    const statement = (condition: Sql): Sql => sql`delete from ${this.table(table)} where (${where}) and ${condition}`;
    await this.take({ table, statement });
  }
}
