import type { Msg } from '@nats-io/transport-node';
import { Controller, Inject } from '@nestjs/common';
import { MessagePattern } from '@nestjs/microservices';
import {
  board,
  type BoardBundle,
  type BoardItem,
  type BoardRecord,
  type BoardSummary,
  type Lineage,
} from '@wakeline/domain';
import { idAfter, idCursor } from '@wakeline/log';
import { partsPage, readEntity, toPage, watched, type Runner } from '@wakeline/projection';
import { askPast, Connection, inputOf, OnQuery, WATCHED, Watching, type CallOf } from '@wakeline/service';
import type { Kysely } from 'kysely';
import { boards, type BoardTables, type StoredLineage } from './projection.js';

type Queries = typeof board.queries;

const MAX_LINEAGES = 32;
/** Each is its whole state, before it is made a summary. */
const MAX_BOARDS = 20;

function summaryOf({ json }: { json: string }): BoardSummary {
  return board.summarize(JSON.parse(json) as BoardRecord);
}

@Controller()
export class BoardsController {
  constructor(
    @Inject(Connection) private readonly connection: Connection,
    @Inject(boards.name) private readonly view: Runner<BoardTables>,
  ) {}

  @OnQuery(board.name, 'get')
  async get(call: CallOf<Queries['get']>): Promise<object> {
    if (call.input.at !== undefined) return askPast(this.connection.nats, call);
    return board.summarize(await readEntity(this.view, board, call.input));
  }

  @OnQuery(board.name, 'list')
  list({ input: { commit, cursor, limit: asked, minPosition } }: CallOf<Queries['list']>): Promise<object> {
    const limit = Math.min(asked, MAX_BOARDS);
    return this.view.read(minPosition, async (db) => {
      let query = db.selectFrom('entities').select(['id', 'json']).where('id', '>', idAfter(cursor));
      if (commit)
        query = query.where('id', 'in', db.selectFrom('commits').select('id').where('commit', 'like', `${commit}%`));
      const rows = await query
        .orderBy('id')
        .limit(limit + 1)
        .execute();
      const summaries = rows.map(summaryOf).map((summary) => ({ summary, json: JSON.stringify(summary) }));
      return toPage(
        summaries,
        limit,
        ({ summary }) => summary,
        ({ summary }) => idCursor(summary.id),
      );
    });
  }

  @OnQuery(board.name, 'items')
  items({ input }: CallOf<Queries['items']>): Promise<object> {
    const [states, names] = [
      [input.state ?? []].flat(),
      [input.item ?? []].flat().map((item) => `${input.id} ${item}`),
    ];
    return this.of(input, (db) => {
      let query = db
        .selectFrom('items')
        .select(['key', input.brief ? 'brief as json' : 'json'])
        .where('id', '=', input.id);
      if (states.length > 0) query = query.where('state', 'in', states);
      if (names.length > 0) query = query.where('name', 'in', names);
      if (input.agent !== undefined) query = query.where('agent', '=', input.agent);
      return partsPage(db, input.open ? query.where('open', '=', true) : query, input);
    });
  }

  @OnQuery(board.name, 'bundles')
  bundles({ input }: CallOf<Queries['bundles']>): Promise<object> {
    return this.of(input, (db) => {
      const query = db.selectFrom('bundles').select(['key', 'json']).where('id', '=', input.id);
      return partsPage(db, input.open ? query.where('open', '=', true) : query, input);
    });
  }

  /** A commit that was in several bundles is told of by the last. */
  @OnQuery(board.name, 'lineage')
  lineage({ input }: CallOf<Queries['lineage']>): Promise<object> {
    return this.of(input, async (db) => {
      const rows = await db
        .selectFrom('commits')
        .innerJoin('bundles', 'bundles.name', 'commits.bundle')
        .innerJoin('items', 'items.name', 'commits.item')
        .select(['commits.commit', 'commits.json', 'bundles.json as bundle', 'items.brief'])
        .distinctOn(['commits.commit', 'commits.item'])
        .where('commits.id', '=', input.id)
        .where('commits.commit', 'like', `${input.commit}%`)
        .orderBy('commits.commit')
        .orderBy('commits.item')
        .orderBy('bundles.key', 'desc')
        .limit(MAX_LINEAGES)
        .execute();
      const items = rows.map(({ commit, json, bundle, brief }): Lineage => ({
        ...{ commit, title: (JSON.parse(brief) as BoardItem).title, ...(JSON.parse(json) as StoredLineage) },
        bundle: { ...(JSON.parse(bundle) as BoardBundle), failure: null },
      }));
      return { items };
    });
  }

  @MessagePattern(WATCHED + board.name)
  watched(message: Msg): Promise<object> {
    return watched(this.view, inputOf(message, Watching));
  }

  private of<T>(
    { id, minPosition }: { id: string; minPosition?: number | undefined },
    query: (db: Kysely<BoardTables>) => Promise<T>,
  ): Promise<T> {
    return this.view.read(minPosition, (db) => this.view.checkEntity(board.name, id).then(() => query(db)));
  }
}
