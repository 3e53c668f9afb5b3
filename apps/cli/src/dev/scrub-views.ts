import { readdir, readFile, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { eventType, KINDS, messageOf, VIEWS } from '@wakeline/domain';
import type { Bookmark } from '@wakeline/log';
import type { Database } from '@wakeline/projection';
import { sql } from 'kysely';
import { printNote } from '../output.js';

/** The types of the events that mark an entity as deleted. */
const TOMBSTONE_TYPES = KINDS.flatMap(({ name, erasure }) => (erasure ? [eventType(name, erasure.tombstone)] : []));
/** This file in the views' folder holds the id of the last tombstone whose entity's text is gone from the files. */
const MARKER_FILE = 'scrubbed';
const WAL_SEGMENT_NAME = /^[\dA-F]{24}$/;

/**
 * Closes the embedded Postgres of `wakeline dev`. If an entity was deleted since the last scrub, it first rewrites the
 * database's files, so that none has the deleted text. Postgres would otherwise keep a deleted row in its table, its
 * indexes, its statistics and its write-ahead log until it needs the room.
 */
export async function scrubAndCloseViews(database: Database, dir: string): Promise<void> {
  try {
    await scrubDeletedText(database, dir);
  } catch (error) {
    printNote(`deleted text may be left in ${dir} until the next clean stop: ${messageOf(error)}`);
  } finally {
    await database.destroy();
  }
}

async function scrubDeletedText(database: Database, dir: string): Promise<void> {
  const markerPath = join(dir, MARKER_FILE);
  const tombstone = await readLastTombstone(database);
  const scrubbedEventId = await readFile(markerPath, 'utf8').catch(() => undefined);
  if (tombstone === undefined || tombstone.eventId === scrubbedEventId) return;

  printNote("erasing deleted text from the views' files");
  await rewriteTables(database);
  await emptyWriteAheadLog(database, join(dir, 'pg_wal'));

  // A view that is behind deletes its rows only in a later run. Without the marker, that run's stop scrubs again.
  const behind = await listViewsBehind(database, tombstone.position);
  if (behind.length > 0) throw new Error(`these views have not reached the last delete: ${behind.join(', ')}`);
  await writeFile(markerPath, tombstone.eventId);
}

async function readLastTombstone(database: Database): Promise<Bookmark | undefined> {
  // The table is missing if `dev` is stopped before its first start has ended.
  const tables = await sql`select where to_regclass('wakeline_audit.events') is not null`.execute(database);
  if (tables.rows.length === 0) return undefined;

  const { rows } = await sql<Bookmark>`
    select position, event_id as "eventId" from wakeline_audit.events where type = any(${TOMBSTONE_TYPES}::text[])
    order by position desc limit 1`.execute(database);
  return rows[0];
}

/** Lists the views that have not applied the log up to a position. */
async function listViewsBehind(database: Database, position: number): Promise<string[]> {
  const behind: string[] = [];
  for (const { name } of VIEWS) {
    const checkpoint = sql.id(`wakeline_${name}`, 'checkpoint');
    const { rows } = await sql`select from ${checkpoint} where position < ${position}`.execute(database);
    if (rows.length > 0) behind.push(name);
  }
  return behind;
}

/** The statistics hold samples of rows, so they are deleted before the rewrite, and gathered again after it. */
async function rewriteTables(database: Database): Promise<void> {
  for (const statement of ['delete from pg_statistic', 'vacuum full', 'analyze']) {
    await sql.raw(statement).execute(database);
  }
}

/**
 * Postgres reuses old segment files under later names, without clearing them. So those files are removed first, and
 * the switch then creates a blank segment. After the switch, the segment that was current can be removed too.
 */
async function emptyWriteAheadLog(database: Database, walDir: string): Promise<void> {
  await removeUnneededSegments(database, walDir);
  await sql`select pg_switch_wal()`.execute(database);
  await removeUnneededSegments(database, walDir);
}

/**
 * Removes the write-ahead log's files, except those that recovery needs: from the file in which Postgres's latest
 * checkpoint begins, to the file that is being written. The files' names sort in the order of that log.
 */
async function removeUnneededSegments(database: Database, walDir: string): Promise<void> {
  await sql`checkpoint`.execute(database);
  const { rows } = await sql<{ first: string; last: string }>`
    select redo_wal_file as first, pg_walfile_name(pg_current_wal_insert_lsn()) as last
    from pg_control_checkpoint()`.execute(database);
  const [needed] = rows;

  for (const file of await readdir(walDir)) {
    const isUnneeded = needed && WAL_SEGMENT_NAME.test(file) && (file < needed.first || file > needed.last);
    if (isUnneeded) await rm(join(walDir, file));
  }
}
