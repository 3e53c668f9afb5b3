import type { SetAside } from '@wakeline/domain';
import { bookmarkOf, firstLostPosition, isTombstoned, readRestoration, timeOf } from '@wakeline/log';
import type { Bookmark, Link, Log } from '@wakeline/log';
import { sql, type Kysely } from 'kysely';

/** The events that some tables have and that the log lacks. */
export interface Missing {
  first: number;
  last: number;
  /** The id of the event at `last`, if that is known. */
  eventId: string;
  /** About when those events were made. A restore or an acceptance deals with them only if it came later. */
  timeMs: number;
}

type Kept = Missing & { schema: string };

/** What tables have that the log lacks, if the log lacks their checkpoint. */
export async function missingUpTo(log: Log, checkpoint: Bookmark): Promise<Missing> {
  const { position: last, eventId } = checkpoint;
  return { first: await firstLostPosition(log, checkpoint), last, eventId, timeMs: timeOf(checkpoint) ?? Date.now() };
}

/**
 * A view's earlier tables, where those have events that the log lacks. They may be the last copy of those events, so they
 * stay, under another schema's name, until the log has the events again or an admin accepts the loss.
 */
export class SetAsideTables<Tables> {
  private readonly pattern: string;

  constructor(
    private readonly db: Kysely<Tables>,
    private readonly schema: string,
  ) {
    this.pattern = `^${schema}_lost_[0-9]+$`;
  }

  /** Sets the tables of a schema aside, and returns that schema's new name. */
  async keep(tx: Kysely<Tables>, retired: string, missing: Missing): Promise<string> {
    const schema = `${this.schema}_lost_${Date.now()}`;
    await sql`alter schema ${sql.id(retired)} rename to ${sql.id(schema)}`.execute(tx);
    await sql`create table ${sql.id(schema, 'missing')} (json text not null)`.execute(tx);
    await sql`insert into ${sql.id(schema, 'missing')} values (${JSON.stringify(missing)})`.execute(tx);
    return schema;
  }

  async list(log: Log): Promise<SetAside[]> {
    const all = await this.all();
    if (all.length === 0) return [];
    const { restoredMs, acceptedMs } = await readRestoration(log);
    return all
      .filter(({ timeMs }) => timeMs >= acceptedMs)
      .map(({ schema, first, last, timeMs }) => ({
        schema,
        from: first,
        through: last,
        beforeRestore: timeMs < restoredMs,
      }));
  }

  /** Drops those that are no longer needed, and says whether any are left. */
  async tidy(log: Log): Promise<boolean> {
    const all = await this.all();
    if (all.length === 0) return false;
    const { underWay, acceptedMs } = await readRestoration(log);
    let left = all.length;
    for (const { schema, last, eventId, timeMs } of all) {
      const entry = underWay ? undefined : await log.at(last);
      const isBack = entry !== undefined && bookmarkOf(entry).eventId === eventId;
      if (!isBack && timeMs >= acceptedMs) continue;
      await sql`drop schema if exists ${sql.id(schema)} cascade`.execute(this.db);
      left--;
    }
    return left > 0;
  }

  /** An erasure reaches these tables too. Each row of an entity has its `id`, and in the audit trail also its `kind`. */
  async erase(db: Kysely<Tables>, tombstones: readonly Link[]): Promise<void> {
    if (tombstones.length === 0) return;
    const { rows } = await sql<{ schema: string; name: string; has_kind: boolean }>`
      select nspname as schema, relname as name, bool_or(attname = 'kind') as has_kind
      from pg_namespace join pg_class on relnamespace = pg_namespace.oid join pg_attribute on attrelid = pg_class.oid
      where nspname ~ ${this.pattern} and relkind = 'r'
      group by nspname, relname having bool_or(attname = 'id')`.execute(db);
    for (const { schema, name, has_kind: hasKind } of rows) {
      for (const { kind, id } of tombstones) {
        const ofKind = hasKind ? sql`kind = ${kind}` : sql`true`;
        await sql`delete from ${sql.id(schema, name)} where id = ${id} and ${ofKind}`.execute(db);
      }
    }
  }

  /** The events that retired tables have, and that the rebuild which replaced those tables did not find in the log. */
  async missingFromLive(retired: string, log: Log): Promise<Missing | undefined> {
    const { rows } = await sql<{ subject: string; position: number }>`
      select subject, old.position from ${sql.id(retired, 'heads')} as old
      left join ${sql.id(this.schema, 'heads')} as new using (subject)
      where old.revision > coalesce(new.revision, 0) order by old.position`.execute(this.db);
    const positions: number[] = [];
    for (const { subject, position } of rows) {
      // An entity that was deleted a moment ago has lost its events on purpose.
      const last = await log.last(subject);
      if (!last || !isTombstoned(last)) positions.push(position);
    }
    const [first, last] = [positions[0], positions.at(-1)];
    if (first === undefined || last === undefined) return undefined;
    // The next event may be the very acceptance of this loss, so the time is just before it.
    const next = await log.after(last - 1);
    const nextMs = (next && timeOf(bookmarkOf(next))) ?? Date.now();
    return { first, last, eventId: '', timeMs: nextMs - 1 };
  }

  private async all(): Promise<Kept[]> {
    const all: Kept[] = [];
    for (const schema of await this.schemas()) {
      try {
        const { rows } = await sql<{ json: string }>`select json from ${sql.id(schema, 'missing')}`.execute(this.db);
        all.push(...rows.map(({ json }) => ({ schema, ...(JSON.parse(json) as Missing) })));
      } catch (error) {
        // `tidy`, here or in another replica, may have dropped the schema since it was listed.
        if ((await this.schemas()).includes(schema)) throw error;
      }
    }
    return all;
  }

  private async schemas(): Promise<string[]> {
    const { rows } = await sql<{ schema: string }>`
      select nspname as schema from pg_namespace where nspname ~ ${this.pattern} order by 1`.execute(this.db);
    return rows.map(({ schema }) => schema);
  }
}
