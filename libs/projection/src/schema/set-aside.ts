import type { SetAsideSummary } from '@wakeline/domain';
import { bookmarkOf, firstLostPosition, isTombstoned, readRestoreStatus, timeMsOf } from '@wakeline/log';
import type { Bookmark, Link, Log } from '@wakeline/log';
import { sql, type Kysely } from 'kysely';

/** The events that some tables have and that the log lacks. This is stored as JSON in the set-aside schema. */
export interface LostEvents {
  /** The first and the last of their positions. */
  first: number;
  last: number;
  /** The id of the event at `last`, or an empty text if it is not known. */
  eventId: string;
  /** About when the events were created. A restore or an acceptance of a loss covers them only if it came later. */
  timeMs: number;
}

type SetAsideSchema = LostEvents & { schema: string };

/**
 * The earlier tables of one view that are set aside, because they have events that the log has lost. The tables may be
 * the last copy of those events. So they stay, in a schema named `<live schema>_lost_<time>`, until the log has the
 * events again or an admin accepts the loss.
 */
export class SetAsideTables<Tables> {
  private readonly schemaPattern: string;

  constructor(
    private readonly db: Kysely<Tables>,
    private readonly liveSchema: string,
  ) {
    this.schemaPattern = `^${liveSchema}_lost_[0-9]+$`;
  }

  /** Sets the tables of a retired schema aside, and returns that schema's new name. */
  async add(tx: Kysely<Tables>, retiredSchema: string, lostEvents: LostEvents): Promise<string> {
    const schema = `${this.liveSchema}_lost_${Date.now()}`;
    await sql`alter schema ${sql.id(retiredSchema)} rename to ${sql.id(schema)}`.execute(tx);
    await sql`create table ${sql.id(schema, 'missing')} (json text not null)`.execute(tx);
    await sql`insert into ${sql.id(schema, 'missing')} values (${JSON.stringify(lostEvents)})`.execute(tx);
    return schema;
  }

  /** The set-aside schemas whose loss no admin has accepted yet. */
  async list(log: Log): Promise<SetAsideSummary[]> {
    const schemas = await this.readSchemas();
    if (schemas.length === 0) return [];

    const { restoredMs, acceptedMs } = await readRestoreStatus(log);
    return schemas
      .filter(({ timeMs }) => timeMs >= acceptedMs)
      .map(({ schema, first, last, timeMs }) => ({
        schema,
        from: first,
        through: last,
        beforeRestore: timeMs < restoredMs,
      }));
  }

  /**
   * Drops the schemas whose events are back in the log, or whose loss is accepted. It returns whether any schemas
   * remain.
   */
  async dropUnneeded(log: Log): Promise<boolean> {
    const schemas = await this.readSchemas();
    if (schemas.length === 0) return false;

    const restoreStatus = await readRestoreStatus(log);
    let remainingCount = schemas.length;
    for (const { schema, last, eventId, timeMs } of schemas) {
      const entry = restoreStatus.isUnderWay ? undefined : await log.at(last);
      const isBackInLog = entry !== undefined && bookmarkOf(entry).eventId === eventId;
      const isAccepted = timeMs < restoreStatus.acceptedMs;
      if (isBackInLog || isAccepted) {
        await sql`drop schema if exists ${sql.id(schema)} cascade`.execute(this.db);
        remainingCount--;
      }
    }
    return remainingCount > 0;
  }

  /**
   * Deletes the rows of deleted entities, because an erasure must reach set-aside tables too.
   * Each row of an entity has the entity's `id`, and in the audit trail also its `kind`.
   */
  async eraseEntities(db: Kysely<Tables>, tombstones: readonly Link[]): Promise<void> {
    if (tombstones.length === 0) return;

    // This finds each table of the set-aside schemas that has a column `id`, and whether the table has `kind` too.
    const { rows: tablesWithId } = await sql<{ schema: string; name: string; has_kind: boolean }>`
      select nspname as schema, relname as name, bool_or(attname = 'kind') as has_kind
      from pg_namespace join pg_class on relnamespace = pg_namespace.oid join pg_attribute on attrelid = pg_class.oid
      where nspname ~ ${this.schemaPattern} and relkind = 'r'
      group by nspname, relname having bool_or(attname = 'id')`.execute(db);
    for (const { schema, name, has_kind: hasKind } of tablesWithId) {
      for (const { kind, id } of tombstones) {
        const isOfKind = hasKind ? sql`kind = ${kind}` : sql`true`;
        await sql`delete from ${sql.id(schema, name)} where id = ${id} and ${isOfKind}`.execute(db);
      }
    }
  }

  /** The events that retired tables have, and that the rebuild which replaced those tables did not find in the log. */
  async findEventsLostInRebuild(retiredSchema: string, log: Log): Promise<LostEvents | undefined> {
    const { rows: shortenedEntities } = await sql<{ subject: string; position: number }>`
      select subject, old.position from ${sql.id(retiredSchema, 'heads')} as old
      left join ${sql.id(this.liveSchema, 'heads')} as new using (subject)
      where old.revision > coalesce(new.revision, 0) order by old.position`.execute(this.db);

    const positions: number[] = [];
    for (const { subject, position } of shortenedEntities) {
      // An entity that was deleted a moment ago has lost its events on purpose.
      const lastEntry = await log.last(subject);
      if (!lastEntry || !isTombstoned(lastEntry)) positions.push(position);
    }
    const first = positions[0];
    const last = positions.at(-1);
    if (first === undefined || last === undefined) return undefined;

    // The loss is dated just before the next event, since that event may be the very acceptance of this loss.
    const nextEntry = await log.after(last - 1);
    const nextMs = (nextEntry && timeMsOf(bookmarkOf(nextEntry))) ?? Date.now();
    return { first, last, eventId: '', timeMs: nextMs - 1 };
  }

  private async readSchemas(): Promise<SetAsideSchema[]> {
    const schemas: SetAsideSchema[] = [];
    for (const schema of await this.readSchemaNames()) {
      try {
        const { rows } = await sql<{ json: string }>`select json from ${sql.id(schema, 'missing')}`.execute(this.db);
        for (const { json } of rows) schemas.push({ schema, ...(JSON.parse(json) as LostEvents) });
      } catch (error) {
        // `dropUnneeded`, here or in another replica, may have dropped the schema since it was listed.
        const currentNames = await this.readSchemaNames();
        if (currentNames.includes(schema)) throw error;
      }
    }
    return schemas;
  }

  private async readSchemaNames(): Promise<string[]> {
    const { rows } = await sql<{ schema: string }>`
      select nspname as schema from pg_namespace where nspname ~ ${this.schemaPattern} order by 1`.execute(this.db);
    return rows.map(({ schema }) => schema);
  }
}

/** For tables whose checkpoint the log lacks: the events that those tables have applied and that the log has lost. */
export async function findLostEventsUpTo(log: Log, checkpoint: Bookmark): Promise<LostEvents> {
  const first = await firstLostPosition(log, checkpoint);
  const timeMs = timeMsOf(checkpoint) ?? Date.now();
  return { first, last: checkpoint.position, eventId: checkpoint.eventId, timeMs };
}
