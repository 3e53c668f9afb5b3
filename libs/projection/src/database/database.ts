import { Kysely, PostgresDialect } from 'kysely';
import pg from 'pg';

/** A connection to the views' database, before a projection has given it table types. */
export type Database = Kysely<unknown>;

/** Opens a pool of connections to a Postgres server. `onError` is told when an idle connection fails. */
export function openPostgres(url: string, onError: (error: Error) => void): Database {
  const types = new pg.TypeOverrides();
  // A `bigint` is read as a number. Positions and counts stay far below 2^53, and PGlite gives them as numbers too.
  types.setTypeParser(pg.types.builtins.INT8, Number);

  const pool = new pg.Pool({
    connectionString: url,
    application_name: 'wakeline',
    max: 8,
    connectionTimeoutMillis: 5000,
    // This is long enough to index a large view.
    query_timeout: 600_000,
    keepAlive: true,
    // The system's default is two hours, for which a connection to a machine that is gone would take up a place in the
    // pool.
    keepAliveInitialDelayMillis: 5000,
    types,
  });
  pool.on('error', onError);
  // The pool listens only to idle clients, and an unhandled error of a busy client would end the process.
  // Nothing is lost by ignoring that error here, because the client's query reports it too.
  pool.on('connect', (client) => client.on('error', () => undefined));

  return new Kysely({ dialect: new PostgresDialect({ pool }) });
}
