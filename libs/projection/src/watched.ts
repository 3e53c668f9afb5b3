import { LIMITS, type Page, type Watch } from '@wakeline/domain';
import type { Kysely } from 'kysely';
import type { EntityTables } from './entity-projection.js';
import type { Runner } from './runner.js';

/** For the sweeper: the entities of a view that have a lease, or a deadline that is due. */
export function watched<Tables extends EntityTables>(
  view: Runner<Tables>,
  { nowMs, after }: { nowMs: number; after: string },
): Promise<Page<Watch & { id: string }>> {
  return view.read(undefined, async (db) => {
    const rows = await (db as unknown as Kysely<EntityTables>)
      .selectFrom('entities')
      .select(['id', 'due_ms', 'lease'])
      .where((where) => where('lease', 'is not', null).or('due_ms', '<=', nowMs))
      .where('id', '>', after)
      .orderBy('id')
      .limit(LIMITS.pageItems)
      .execute();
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
