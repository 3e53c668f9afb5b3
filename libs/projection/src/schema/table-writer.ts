import { sql, type Kysely, type RawBuilder } from 'kysely';

type Sql = RawBuilder<unknown>;

/** For `column = anyOf(values)`: matches any of many values, which travel as one parameter. */
export function anyOf(values: Iterable<string>): RawBuilder<string> {
  return sql<string>`any(${[...new Set(values)]}::text[])`;
}

/** A change to one table, which has not been run yet. Its statement does nothing unless the condition holds. */
export interface TableWrite {
  table: string;
  statement(condition: Sql): Sql;
}

/** What the projection of a kind may do with its tables. Each of their rows belongs to one entity, and has its `id`. */
export interface RowWriter<Tables> {
  /** Inserts rows. If `key` names a column, each row replaces any row that has the same value there. */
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
  /** Deletes the rows of these entities. If the table's rows are inserted with a key, that key must be `id`. */
  deleteRowsOf(name: keyof Tables & string, ids: readonly string[]): Promise<void>;
}

/**
 * A projection's access to its Postgres tables, for one commit. Reads run at once. Writes go to `onWrite`, which may
 * hold them back until the commit, so that they all run as one statement.
 *
 * Writes to one table keep their order. Nothing else may depend on whether it sees an earlier write of the same commit,
 * not even the query of a write to another table.
 */
export class TableWriter<Tables> implements RowWriter<Tables> {
  constructor(
    private readonly db: Kysely<Tables>,
    private readonly schema: string,
    private readonly onWrite: (write: TableWrite) => unknown,
  ) {}

  /** A table's full name, for use in SQL. */
  table(name: keyof Tables & string): Sql {
    return sql.id(this.schema, name);
  }

  async find<Name extends keyof Tables & string>(
    name: Name,
    key: keyof Tables[Name] & string,
    values: Iterable<string>,
  ): Promise<Tables[Name][]> {
    const keys = [...values];
    if (keys.length === 0) return [];
    const query = sql<Tables[Name]>`select * from ${this.table(name)} where ${sql.id(key)} = ${anyOf(keys)}`;
    const { rows } = await query.execute(this.db);
    return rows;
  }

  async deleteRowsOf(name: keyof Tables & string, ids: readonly string[]): Promise<void> {
    if (ids.length > 0) await this.delete(name, sql`id = ${anyOf(ids)}`);
  }

  /** The rows travel as one JSON parameter, so no batch passes the protocol's limit of 65,535 parameters. */
  async insert<Name extends keyof Tables & string>(
    name: Name,
    rows: readonly Tables[Name][],
    key?: keyof Tables[Name] & string,
  ): Promise<void> {
    const [firstRow] = rows;
    if (!firstRow) return;

    const query = sql`select * from json_populate_recordset(null::${this.table(name)}, ${JSON.stringify(rows)}::text::json)`;
    const updates = Object.keys(firstRow).map((column) => sql`${sql.id(column)} = excluded.${sql.id(column)}`);
    const onConflict = key ? sql`on conflict (${sql.id(key)}) do update set ${sql.join(updates)}` : undefined;
    await this.insertFrom(name, query, onConflict);
  }

  /** Inserts the rows that a query gives. */
  async insertFrom(table: keyof Tables & string, query: Sql, onConflict: Sql = sql``): Promise<void> {
    const statement = (condition: Sql): Sql =>
      sql`insert into ${this.table(table)} select * from (${query}) as given where ${condition} ${onConflict}`;
    await this.onWrite({ table, statement });
  }

  async delete(table: keyof Tables & string, where: Sql): Promise<void> {
    const statement = (condition: Sql): Sql => sql`delete from ${this.table(table)} where (${where}) and ${condition}`;
    await this.onWrite({ table, statement });
  }
}
