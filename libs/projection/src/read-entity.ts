import { notFound, type Kind } from '@wakeline/domain';
import type { Kysely } from 'kysely';
import type { EntityTables } from './entity-projection.js';
import type { Runner } from './runner.js';

/** One entity's folded state. It throws if there is none, or it is quarantined or deleted. */
export function readEntity<State, Tables extends EntityTables>(
  view: Runner<Tables>,
  kind: Kind<State>,
  { id, minPosition }: { id: string; minPosition?: number | undefined },
): Promise<State> {
  return view.read(minPosition, async (db) => {
    await view.checkEntity(kind.name, id);
    const entities = (db as unknown as Kysely<EntityTables>).selectFrom('entities');
    const { json } = await entities.select('json').where('id', '=', id).executeTakeFirstOrThrow();
    const state = JSON.parse(json) as State;
    if (kind.isDeleted?.(state)) throw notFound(kind.name, id);
    return state;
  });
}
