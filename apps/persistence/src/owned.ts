import { Controller, Inject } from '@nestjs/common';
import { onlyOwner, project, showStage } from '@wakeline/domain';
import type { Kind, Owned, ProjectRecord } from '@wakeline/domain';
import { byTime, entityProjection, hashTag, EntityRunner, summaryOf } from '@wakeline/projection';
import type { Database, EntityTables, KindProjection } from '@wakeline/projection';
import { hostEntities, OnQuery } from '@wakeline/service';
import type { CallOf, Hosted } from '@wakeline/service';

/** The owner is empty once it is deleted. */
type Columns = { owner: string; created_ms: number };
type View<State> = EntityRunner<State, EntityTables<Columns>>;
type Queries = typeof project.queries;

export function ownedProjection(kind: Kind<Owned>): KindProjection<EntityTables<Columns>> {
  return entityProjection<Owned, Columns>({
    kind,
    version: 1,
    columns: 'owner text collate "C" not null, created_ms bigint not null',
    columnsOf: ({ owner, erasure, createdAt }) => ({
      owner: erasure ? '' : hashTag(owner),
      created_ms: Date.parse(createdAt),
    }),
    indexes: ['create index on entities (created_ms, id)', 'create index on entities (owner, created_ms, id)'],
    tagsOf: () => [],
  });
}

/** The view and the queries of personas, feedback or projects. */
export function ownedView(kind: Kind<Owned>, database: Database): Hosted {
  @Controller()
  class OwnedController {
    constructor(@Inject(kind.plural) private readonly view: View<Owned>) {}

    @OnQuery(kind.name, 'list')
    list({ input, caller }: CallOf<Queries['list']>): Promise<object> {
      return this.view.read(input.minPosition, (db) => {
        let query = db.selectFrom('entities').select(['id', 'json']).where('owner', '<>', '');
        for (const owner of [input.owner, onlyOwner(caller)])
          if (owner !== undefined) query = query.where('owner', '=', hashTag(owner));
        return byTime(query, 'created_ms', input, summaryOf(kind));
      });
    }
  }
  const { controllers, providers } = hostEntities(
    kind,
    ({ logger }, log) => new EntityRunner(kind, ownedProjection(kind), database, log, logger),
  );
  return { controllers: [...controllers, OwnedController], providers };
}

@Controller()
export class StagesController {
  constructor(@Inject(project.plural) private readonly view: View<ProjectRecord>) {}

  @OnQuery(project.name, 'stage')
  async stage({ input }: CallOf<Queries['stage']>): Promise<object> {
    return showStage(await this.view.entity(input), input.stage);
  }
}
