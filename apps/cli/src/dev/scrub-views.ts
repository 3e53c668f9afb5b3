import { readdir, readFile, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { eventType, KINDS, messageOf, VIEWS } from '@wakeline/domain';
import type { Bookmark } from '@wakeline/log';
import type { Database } from '@wakeline/projection';
import { sql } from 'kysely';
import { note } from '../output.js';

const TOMBSTONE_TYPES = KINDS.flatMap(({ name, erasure }) => (erasure ? [eventType(name, erasure.tombstone)] : []));
/** In the views' folder, it holds the id of the last tombstone whose text is gone from the files. */
const MARKER = 'scrubbed';
const WAL_SEGMENT = /^[\dA-F]{24}$/;

/**
 * Closes the embedded database, and leaves none of the deleted rows in its files. Postgres keeps a deleted row in its
 * table, its indexes, its statistics and its write-ahead log until it needs the room.
 */
export async function closeViews(database: Database, dir: string): Promise<void> {
  try {
    const tombstone = await lastTombstone(database);
    const scrubbed = await readFile(join(dir, MARKER), 'utf8').catch(() => undefined);
    if (tombstone === undefined || tombstone.eventId === scrubbed) return;
    note("erasing deleted text from the views' files");
    await rewriteTables(database);
    await emptyWal(database, join(dir, 'pg_wal'));
    // A view that is behind deletes its rows only in a later run, whose stop must then rewrite the files again.
    const behind = await viewsBehind(database, tombstone.position);
    if (behind.length > 0) throw new Error(`these views have not reached the last delete: ${behind.join(', ')}`);
    await writeFile(join(dir, MARKER), tombstone.eventId);
  } catch (error) {
    note(`deleted text may be left in ${dir} until the next clean stop: ${messageOf(error)}`);
  } finally {
    await database.destroy();
  }
}

async function lastTombstone(database: Database): Promise<Bookmark | undefined> {
  const { rows } = await sql<Bookmark>`
    select position, event_id as "eventId" from wakeline_audit.events where type = any(${TOMBSTONE_TYPES}::text[])
    order by position desc limit 1`.execute(database);
  return rows[0];
}

async function viewsBehind(database: Database, position: number): Promise<string[]> {
  const behind: string[] = [];
  for (const { name } of VIEWS) {
    const checkpoint = sql.id(`wakeline_${name}`, 'checkpoint');
    const { rows } = await sql`select from ${checkpoint} where position < ${position}`.execute(database);
    if (rows.length > 0) behind.push(name);
  }
  return behind;
}

async function rewriteTables(database: Database): Promise<void> {
  for (const statement of ['delete from pg_statistic', 'vacuum full', 'analyze'])
    await sql.raw(statement).execute(database);
}

/** Postgres reuses old segments under later names, without clearing them. So those go first, and then it moves on to a new one. */
async function emptyWal(database: Database, walDir: string): Promise<void> {
  async function keepOnlyCurrentSegment(): Promise<void> {
    await sql`checkpoint`.execute(database);
    const { rows } = await sql<{ first: string; last: string }>`
      select redo_wal_file as first, pg_walfile_name(pg_current_wal_insert_lsn()) as last
      from pg_control_checkpoint()`.execute(database);
    const [needed] = rows;
    for (const file of await readdir(walDir))
      if (needed && WAL_SEGMENT.test(file) && (file < needed.first || file > needed.last)) await rm(join(walDir, file));
  }
  await keepOnlyCurrentSegment();
  await sql`select pg_switch_wal()`.execute(database);
  await keepOnlyCurrentSegment();
}
