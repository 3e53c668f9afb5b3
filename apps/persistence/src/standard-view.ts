import { Controller, Inject } from '@nestjs/common';
import { hasInputField, isDeleted, ownerFilterOf, type Kind, type OwnedFilter } from '@wakeline/domain';
import { readPageByTime, entityProjection, toHashedKey, EntityViewRunner, summarizerOf } from '@wakeline/projection';
import type { Database, EntityTables, KindProjection } from '@wakeline/projection';
import { hostEntityView, OnQuery } from '@wakeline/service';
import type { RequestFor, ViewModule } from '@wakeline/service';

/** `owner` is the hash of the owner's name. It is empty once the entity is deleted. */
type Columns = { owner: string; created_ms: number };

export type StandardView<State> = EntityViewRunner<State, EntityTables<Columns>>;

/** A row for each entity, indexed by its owner and its time of creation. */
export function standardProjection(kind: Kind): KindProjection<EntityTables<Columns>> {
  return entityProjection<unknown, Columns>({
    kind,
    version: 1,
    columns: 'owner text collate "C" not null, created_ms bigint not null',
    columnsOf: (state) => ({
      owner: isDeleted(kind, state) ? '' : toHashedKey(kind.ownerOf?.(state) ?? ''),
      created_ms: createdMsOf(kind, state),
    }),
    indexes: ['create index on entities (created_ms, id)', 'create index on entities (owner, created_ms, id)'],
    tagsOf: () => [],
  });
}

function createdMsOf(kind: Kind, state: unknown): number {
  const { createdAt } = state as { createdAt?: string };
  if (!createdAt) throw new Error(`The state of a ${kind.name} needs createdAt, by which its view lists it`);
  return Date.parse(createdAt);
}

/** The view of a kind that needs no filters of its own. It answers `get`, and `list` with the newest entity first. */
export function standardView(kind: Kind, database: Database): ViewModule {
  const { list } = kind.queries;
  if (list && hasInputField(list.input, 'at')) {
    throw new Error(`The list of ${kind.plural} must omit \`at\`, because the standard view can't list the past`);
  }

  @Controller()
  class ListController {
    constructor(@Inject(kind.plural) private readonly view: StandardView<unknown>) {}

    @OnQuery(kind.name, 'list')
    list({ input, caller }: RequestFor<{ input: typeof OwnedFilter }>): Promise<object> {
      const owners = kind.ownerOf ? [input.owner, ownerFilterOf(caller)] : [];
      return this.view.read(input.minPosition, (db) => {
        let query = db.selectFrom('entities').select(['id', 'json']).where('owner', '<>', '');
        for (const owner of owners) {
          if (owner !== undefined) query = query.where('owner', '=', toHashedKey(owner));
        }
        return readPageByTime(query, 'created_ms', input, summarizerOf(kind));
      });
    }
  }
  const { controllers, providers } = hostEntityView(
    kind,
    ({ logger }, log) => new EntityViewRunner(kind, standardProjection(kind), database, log, logger),
  );
  return { controllers: [...controllers, ListController], providers };
}
