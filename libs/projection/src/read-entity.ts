import { notFound, type Kind } from '@wakeline/domain';
import { logSubject } from '@wakeline/log';
import type { Kysely } from 'kysely';
import type { HeadRow } from './chains.js';
import type { EntityTables } from './entity-projection.js';
import type { Runner } from './runner.js';

/** One entity's folded state. It throws if there is none, or it is quarantined or deleted. */
export function readEntity<State, Tables extends EntityTables>(
  view: Runner<Tables>,
  kind: Kind<State>,
  { id, minPosition }: { id: string; minPosition?: number | undefined },
): Promise<State> {
  return view.read(minPosition, async (db) => {
    const tables = db as unknown as Kysely<EntityTables & { heads: HeadRow }>;
    const sound = tables
      .selectFrom('heads')
      .select('subject')
      .where('subject', '=', logSubject(kind.name, id))
      .where('quarantine', 'is', null);
    const query = tables.selectFrom('entities').select('json').where('id', '=', id);
    const row = await query.where((where) => where.exists(sound)).executeTakeFirst();
    if (!row) await view.checkEntity(kind.name, id);
    const state = JSON.parse((row ?? (await query.executeTakeFirstOrThrow())).json) as State;
    if (kind.isDeleted?.(state)) throw notFound(kind.name, id);
    return state;
  });
}
