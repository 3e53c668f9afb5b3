import { LIMITS, type Page, type Watch } from '@wakeline/domain';
import type { Kysely } from 'kysely';
import type { EntityTables } from './entity-projection.js';
import type { Runner } from './runner.js';

const TRUST_MS = 10_000;

/** Views that had nothing to watch at a position. While they stay there, a sweep needs no query. */
const quiet = new WeakMap<object, { position: number; untilMs: number }>();

/** For the sweeper: the entities of a view that have a deadline that is due, or, if it asks, a lease. */
export function watched<Tables extends EntityTables>(
  view: Runner<Tables>,
  { nowMs, after, leases }: { nowMs: number; after: string; leases: boolean },
): Promise<Page<Watch & { id: string }>> {
  return view.read(undefined, async (db) => {
    const [{ position }, known] = [view, quiet.get(view)];
    if (known?.position === position && performance.now() < known.untilMs) return { items: [], next: null };
    const entities = (db as unknown as Kysely<EntityTables>).selectFrom('entities');
    const rows = await entities
      .select(['id', 'due_ms', 'lease'])
      .where((where) => where.or([where('due_ms', '<=', nowMs), ...(leases ? [where('lease', 'is not', null)] : [])]))
      .where('id', '>', after)
      .orderBy('id')
      .limit(LIMITS.pageItems)
      .execute();
    if (
      leases &&
      rows.length === 0 &&
      !after &&
      !(await entities.select('id').where('due_ms', 'is not', null).limit(1).executeTakeFirst())
    )
      quiet.set(view, { position, untilMs: performance.now() + TRUST_MS });
    return {
      items: rows.map(({ id, due_ms, lease }) => ({
        id,
        dueMs: due_ms,
        lease: JSON.parse(lease ?? 'null') as Watch['lease'],
      })),
      next: rows[LIMITS.pageItems - 1]?.id ?? null,
    };
  });
}
