import { messageOf } from '@wakeline/domain';
import type { Database } from '@wakeline/projection';
import { sql } from 'kysely';
import { printNote } from '../output.js';

const VACUUM_EVERY_MS = 300_000;

/**
 * The embedded Postgres has no autovacuum, so it would never reuse the room of the rows that an erasure has deleted.
 * This vacuums it every few minutes, until the signal aborts. A vacuum skips the pages that have not changed.
 */
export function keepVacuuming(database: Database, signal: AbortSignal): void {
  const vacuum = (): void => {
    sql`vacuum`.execute(database).catch((error: unknown) => printNote(`can't vacuum the views: ${messageOf(error)}`));
  };
  const timer = setInterval(vacuum, VACUUM_EVERY_MS).unref();
  signal.addEventListener('abort', () => clearInterval(timer));
}
