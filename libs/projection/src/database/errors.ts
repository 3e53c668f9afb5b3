// Classifies the errors of Postgres and PGlite by their SQLSTATE: a code of five characters, whose first two are its
// class.
import { messageOf, WakelineError } from '@wakeline/domain';

const SQL_STATE = /^[\dA-Z]{5}$/;
const UNDEFINED_TABLE = '42P01';
/** `undefined_file`, `data_corrupted` and `index_corrupted`. */
const DAMAGE_STATES = ['58P01', 'XX001', 'XX002'];
/**
 * The classes 22 (bad data) and 42 (bad syntax or name) mean a bug in our own statement. The exceptions are a missing
 * table (42P01) and a missing column (42703), which are expected while the tables are of another version.
 */
const BUG_IN_STATEMENT = /^(22|42(?!P01|703))/;

/** An error's SQLSTATE, or an empty text if the error did not come from Postgres. */
export function sqlStateOf(error: unknown): string {
  const { code } = (error ?? {}) as { code?: unknown };
  return typeof code === 'string' && SQL_STATE.test(code) ? code : '';
}

export function isMissingTable(error: unknown): boolean {
  return sqlStateOf(error) === UNDEFINED_TABLE;
}

/** Whether Postgres says that a file of a table or an index is missing or corrupt. */
export function isDamagedFile(error: unknown): boolean {
  return DAMAGE_STATES.includes(sqlStateOf(error));
}

/** Awaits a query, and throws a failure of the database as `unavailable`, which tells the caller to try again. */
export async function mapDatabaseErrors<T>(query: Promise<T>): Promise<T> {
  try {
    return await query;
  } catch (cause) {
    if (cause instanceof WakelineError || BUG_IN_STATEMENT.test(sqlStateOf(cause))) throw cause;
    throw new WakelineError('unavailable', `The database is not available: ${messageOf(cause)}`, { cause });
  }
}
