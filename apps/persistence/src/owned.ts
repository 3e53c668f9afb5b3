import type { Msg } from '@nats-io/transport-node';
import { Controller, Inject } from '@nestjs/common';
import { MessagePattern } from '@nestjs/microservices';
import { onlyOwner, project, showStage } from '@wakeline/domain';
import type { Kind, Owned, ProjectRecord } from '@wakeline/domain';
import { byTime, entityProjection, hashTag, readEntity, Runner, watched } from '@wakeline/projection';
import type { Database, EntityTables } from '@wakeline/projection';
import { askPast, Connection, hostView, inputOf, OnQuery, WATCHED, Watching } from '@wakeline/service';
import type { CallOf } from '@wakeline/service';

/** The owner is empty once it is deleted. */
type Columns = { owner: string; created_ms: number };
type View = Runner<EntityTables<Columns>>;
type Queries = typeof project.queries;

/** The view and the queries of personas, feedback or projects. */
export function ownedView(kind: Kind<Owned>, database: Database): ReturnType<typeof hostView> {
  const projection = entityProjection<Owned, Columns>({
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

  @Controller()
  class OwnedController {
    constructor(
      @Inject(Connection) private readonly connection: Connection,
      @Inject(kind.plural) private readonly view: View,
    ) {}

    @OnQuery(kind.name, 'get')
    async get(call: CallOf<Queries['get']>): Promise<object> {
      if (call.input.at !== undefined) return askPast(this.connection.nats, call);
      return kind.summarize(await readEntity(this.view, kind, call.input), Date.now());
    }

    @OnQuery(kind.name, 'list')
    list({ input, caller }: CallOf<Queries['list']>): Promise<object> {
      return this.view.read(input.minPosition, (db) => {
        let query = db.selectFrom('entities').select(['id', 'json']).where('owner', '<>', '');
        for (const owner of [input.owner, onlyOwner(caller)])
          if (owner !== undefined) query = query.where('owner', '=', hashTag(owner));
        return byTime(query, 'created_ms', input, ({ json }) => kind.summarize(JSON.parse(json) as Owned, Date.now()));
      });
    }

    @MessagePattern(WATCHED + kind.name)
    watched(message: Msg): Promise<object> {
      return watched(this.view, inputOf(message, Watching));
    }
  }
  const { controllers, providers } = hostView(
    kind.plural,
    ({ logger }, log) => new Runner(projection, database, log, logger),
  );
  return { controllers: [...controllers, OwnedController], providers };
}

@Controller()
export class StagesController {
  constructor(@Inject(project.plural) private readonly view: View) {}

  @OnQuery(project.name, 'stage')
  async stage({ input }: CallOf<Queries['stage']>): Promise<object> {
    return showStage(await readEntity<ProjectRecord, EntityTables<Columns>>(this.view, project, input), input.stage);
  }
}
