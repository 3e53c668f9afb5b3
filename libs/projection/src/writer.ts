import { sql, type Kysely, type RawBuilder } from 'kysely';

type Sql = RawBuilder<unknown>;

/** A change to one table. Its statement does nothing unless the condition holds. */
export interface Write {
  table: string;
  statement(condition: Sql): Sql;
}

/**
 * A projection's tables, for one commit. Writes to one table keep their order. Nothing else, not even the query of a
 * write to another table, may depend on whether it sees them: they may be held back until the commit.
 */
export class Writer<Tables> {
  constructor(
    readonly db: Pick<Kysely<Tables>, 'selectFrom'>,
    private readonly schema: string,
    private readonly take: (write: Write) => unknown,
  ) {}

  table(name: keyof Tables & string): Sql {
    return sql.id(this.schema, name);
  }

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
