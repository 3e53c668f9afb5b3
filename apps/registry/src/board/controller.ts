import { Controller, Inject } from '@nestjs/common';
import {
  board,
  type BoardBundle,
  type BoardItem,
  type BoardRecord,
  type CommitLineage,
  type Page,
} from '@wakeline/domain';
import { fromIdCursor, toIdCursor } from '@wakeline/log';
import { readCollectionPage, toPage, type ViewRunner } from '@wakeline/projection';
import { Host, OnQuery, type RequestFor } from '@wakeline/service';
import type { Kysely } from 'kysely';
import { callProjection, type CallTables } from '../call/projection.js';
import { CallQueries } from '../call/queries.js';
import { registerBoardMetrics } from './metrics.js';
import { boardProjection } from './projection.js';
import { BoardSummaries } from './summaries.js';
import type { BoardTables, StoredLineage } from './tables.js';

type Queries = typeof board.queries;

const MAX_LINEAGES = 32;
/** A page has few boards, because each board's whole state is read to make its summary. */
const MAX_BOARDS_PER_PAGE = 20;

/** Answers the queries on the view of boards: the list, a board's items and bundles, and where a commit came from. */
@Controller()
export class BoardsController {
  private readonly calls: CallQueries;

  constructor(
    @Inject(Host) host: Host,
    @Inject(boardProjection.name) private readonly view: ViewRunner<BoardTables>,
    @Inject(BoardSummaries) private readonly summaries: BoardSummaries,
    @Inject(callProjection.name) private readonly callsView: ViewRunner<CallTables>,
  ) {
    this.calls = new CallQueries(callsView);
    registerBoardMetrics(host, view, summaries);
  }

  @OnQuery(board.name, 'list')
  async list({
    input: { commit, cursor, limit: requestedLimit, minPosition },
  }: RequestFor<Queries['list']>): Promise<object> {
    const limit = Math.min(requestedLimit, MAX_BOARDS_PER_PAGE);
    const rows = await this.view.read(minPosition, (db) => {
      let query = db.selectFrom('entities').select('json').where('id', '>', fromIdCursor(cursor));
      if (commit) {
        query = query.where('id', 'in', db.selectFrom('commits').select('id').where('commit', 'like', `${commit}%`));
      }
      return query
        .orderBy('id')
        .limit(limit + 1)
        .execute();
    });
    const summaries = await Promise.all(rows.map(({ json }) => this.summaries.of(JSON.parse(json) as BoardRecord)));
    return toPage(
      summaries.map((summary) => ({ summary, json: JSON.stringify(summary) })),
      limit,
      ({ summary }) => summary,
      ({ summary }) => toIdCursor(summary.id),
    );
  }

  @OnQuery(board.name, 'items')
  async items({ input }: RequestFor<Queries['items']>): Promise<object> {
    const { items, next } = (await this.readItems(input)) as Page<BoardItem>;
    // Agents and bundlers read items to do their work, which must not wait for the view of calls.
    if (this.callsView.unready) return { items, next };
    const costs = await this.calls.costsOfItems(
      input.id,
      items.map(({ item }) => item),
    );
    return { items: items.map((item) => ({ ...item, costUsd: costs.get(item.item) })), next };
  }

  private readItems(input: RequestFor<Queries['items']>['input']): Promise<Page<object>> {
    const states = [input.state ?? []].flat();
    const names = [input.item ?? []].flat();
    return this.readBoard(input, (db) => {
      let query = db
        .selectFrom('items')
        .select(['key', input.brief ? 'brief as json' : 'json'])
        .where('id', '=', input.id);
      if (states.length > 0) query = query.where('state', 'in', states);
      if (names.length > 0) query = query.where('item', 'in', names);
      if (input.unblocker !== undefined) query = query.where('unblocker', '=', input.unblocker);
      if (input.agent !== undefined) query = query.where('agent', '=', input.agent);
      return readCollectionPage(db, input.open ? query.where('open', '=', true) : query, input);
    });
  }

  @OnQuery(board.name, 'bundles')
  bundles({ input }: RequestFor<Queries['bundles']>): Promise<object> {
    return this.readBoard(input, (db) => {
      let query = db.selectFrom('bundles').select(['key', 'json']).where('id', '=', input.id);
      if (input.bundle !== undefined) query = query.where('name', '=', `${input.id} ${input.bundle}`);
      return readCollectionPage(db, input.open ? query.where('open', '=', true) : query, input);
    });
  }

  /** The item and the bundle that a commit came from. For a commit that was in several bundles, it gives the last. */
  @OnQuery(board.name, 'lineage')
  lineage({ input }: RequestFor<Queries['lineage']>): Promise<object> {
    return this.readBoard(input, async (db) => {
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
      const items = rows.map(({ commit, json, bundle, brief }): CommitLineage => ({
        commit,
        title: (JSON.parse(brief) as BoardItem).title,
        ...(JSON.parse(json) as StoredLineage),
        bundle: { ...(JSON.parse(bundle) as BoardBundle), failure: null, contents: undefined, waitOutput: undefined },
      }));
      return { items };
    });
  }

  /** Runs a query on one board, and throws if there is no such board. */
  private readBoard<T>(
    { id, minPosition }: { id: string; minPosition?: number | undefined },
    query: (db: Kysely<BoardTables>) => Promise<T>,
  ): Promise<T> {
    return this.view.read(minPosition, (db) => this.view.assertEntityIsReadable(board.name, id).then(() => query(db)));
  }
}
