import { messageOf, WakelineError } from '@wakeline/domain';
import { Kysely, PostgresDialect } from 'kysely';
import pg from 'pg';

/** A connection to the views' database, before a projection has given it table types. */
export type Database = Kysely<unknown>;

/** Postgres's code for an error, or an empty text if the error is not Postgres's. */
export function sqlStateOf(error: unknown): string {
  const { code } = (error ?? {}) as { code?: unknown };
  return typeof code === 'string' && /^[\dA-Z]{5}$/.test(code) ? code : '';
}

/** Whether Postgres says that a table does not exist. */
export function isMissingTable(error: unknown): boolean {
  return sqlStateOf(error) === '42P01';
}

/** Whether Postgres says that a file of a table or an index is missing or corrupt. */
export function isDamage(error: unknown): boolean {
  return ['58P01', 'XX001', 'XX002'].includes(sqlStateOf(error));
}

/** Awaits a query, and reports a failure of the database as `unavailable`. */
export async function fromDatabase<T>(query: Promise<T>): Promise<T> {
  try {
    return await query;
  } catch (cause) {
    // SQLSTATE classes 22 and 42 are faults in our own statement, except for a table or column of another version.
    if (cause instanceof WakelineError || /^(22|42(?!P01|703))/.test(sqlStateOf(cause))) throw cause;
    throw new WakelineError('unavailable', `The database is not available: ${messageOf(cause)}`, { cause });
  }
}

export function openPostgres(url: string, onError: (error: Error) => void): Database {
  const types = new pg.TypeOverrides();
  // Positions and counts stay far below 2^53, and PGlite gives them as numbers too.
  types.setTypeParser(pg.types.builtins.INT8, Number);
  const pool = new pg.Pool({
    connectionString: url,
    application_name: 'wakeline',
    max: 8,
    connectionTimeoutMillis: 5000,
    // Long enough to index a large view.
    query_timeout: 600_000,
    keepAlive: true,
    // The system's default is two hours, and until then a connection to a machine that is gone would hold its place.
    keepAliveInitialDelayMillis: 5000,
    types,
  });
  pool.on('error', onError);
  // The pool listens only to idle clients. An unheard error on a checked-out one would end the process,
  // and its query reports the same error anyway.
  pool.on('connect', (client) => client.on('error', () => undefined));
  return new Kysely({ dialect: new PostgresDialect({ pool }) });
}
