import { isDeleted, LIMITS, notFoundError, type Kind, type Page, type SweeperWatch } from '@wakeline/domain';
import type { FinishedCount, FinishedEntity, FinishedQuery } from '@wakeline/domain';
import { logSubject } from '@wakeline/log';
import { sql, type Kysely, type SelectQueryBuilder } from 'kysely';
import { ViewRunner } from '../runner/view-runner.js';
import type { HeadRow } from '../schema/heads-table.js';
import type { EntityTables } from './entity-projection.js';

/** How long the finding that there is nothing to watch is reused, while the view does not move. */
const NOTHING_TO_WATCH_TTL_MS = 10_000;

/** The tables that the view of every kind has. */
type CommonTables = Kysely<EntityTables & { heads: HeadRow }>;

/** The query of lifecycle's sweeper, which looks for expired leases and pending work. */
interface WatchedQuery {
  nowMs: number;
  /** The id that the page begins after. It is empty for the first page. */
  after: string;
  /** Whether to list the entities that have a lease too. */
  leases: boolean;
}

/** `position` is how far the view had applied the log. */
type WatchedPage = Page<SweeperWatch & { id: string }> & { position: number };

/**
 * Runs the view of one kind, and answers the queries that all such views share: for one entity, for the sweeper, and
 * for retention rules.
 */
export class EntityViewRunner<State, Tables extends EntityTables> extends ViewRunner<Tables> {
  /** The position at which no entity had a lease or a deadline. While the view stays there, a sweep needs no query. */
  private nothingToWatch: { position: number; untilMs: number } | undefined;

  constructor(
    private readonly kind: Kind<State>,
    ...runnerArguments: ConstructorParameters<typeof ViewRunner<Tables>>
  ) {
    super(...runnerArguments);
  }

  /** One entity's folded state. It throws if the entity does not exist, or is quarantined or deleted. */
  entity({ id, minPosition }: { id: string; minPosition?: number | undefined }): Promise<State> {
    return this.read(minPosition, async (db) => {
      const json = await this.readStateJson(db as unknown as CommonTables, id);
      const state = JSON.parse(json) as State;
      if (isDeleted(this.kind, state)) throw notFoundError(this.kind.name, id);
      return state;
    });
  }

  /** A page of the entities that have a deadline that is due, or, if the sweeper asks for leases, a lease. */
  watched(query: WatchedQuery): Promise<WatchedPage> {
    return this.read(undefined, async (db) => {
      const { position, nothingToWatch } = this;
      if (nothingToWatch?.position === position && performance.now() < nothingToWatch.untilMs) {
        return { items: [], next: null, position };
      }

      const tables = db as unknown as CommonTables;
      const items = await readWatched(tables, query);
      const hasNoLeases = query.leases && !query.after && items.length === 0;
      if (hasNoLeases && !(await hasAnyDeadline(tables))) {
        this.nothingToWatch = { position, untilMs: performance.now() + NOTHING_TO_WATCH_TTL_MS };
      }
      return { items, next: items[LIMITS.pageItems - 1]?.id ?? null, position };
    });
  }

  /** A page of the entities that finished by a time, oldest first, for a retention rule. */
  finished({ untilMs, after, limit }: FinishedQuery): Promise<{ items: FinishedEntity[] }> {
    return this.read(undefined, async (db) => {
      let query = selectFinished(db as unknown as CommonTables, untilMs);
      if (after) query = query.where(sql<boolean>`(finished_ms, id) > (${after.finishedMs}::bigint, ${after.id})`);
      const items = await query
        .select(['id', sql<number>`finished_ms`.as('finishedMs')])
        .orderBy('finished_ms')
        .orderBy('id')
        .limit(limit)
        .execute();
      return { items };
    });
  }

  /** An entity's revision is the number of its events. */
  countFinished({ untilMs, minPosition }: { untilMs: number; minPosition: number }): Promise<FinishedCount> {
    const subject = sql`${logSubject(this.kind.name, '')} || entities.id`;
    return this.read(minPosition, (db) =>
      selectFinished(db as unknown as CommonTables, untilMs)
        .innerJoin('heads', (join) => join.on('heads.subject', '=', subject.$castTo<string>()))
        .select(sql<number>`count(*)::float8`.as('entities'))
        .select(sql<number>`coalesce(sum(heads.revision), 0)::float8`.as('events'))
        .executeTakeFirstOrThrow(),
    );
  }

  /** The usual case, an entity that exists and is not quarantined, takes one query. */
  private async readStateJson(tables: CommonTables, id: string): Promise<string> {
    const stateQuery = tables.selectFrom('entities').select('json').where('id', '=', id);
    const validHead = tables
      .selectFrom('heads')
      .select('subject')
      .where('subject', '=', logSubject(this.kind.name, id))
      .where('quarantine', 'is', null);
    const row = await stateQuery.where((where) => where.exists(validHead)).executeTakeFirst();
    if (row) return row.json;

    // This throws the right error, unless the entity was created, or its quarantine lifted, since the first query.
    await this.assertEntityIsReadable(this.kind.name, id);
    // An entity that has been erased may have a history, and no row.
    const { json } = await stateQuery.executeTakeFirstOrThrow(() => notFoundError(this.kind.name, id));
    return json;
  }
}

function selectFinished(
  tables: CommonTables,
  untilMs: number,
): SelectQueryBuilder<EntityTables & { heads: HeadRow }, 'entities', object> {
  return tables.selectFrom('entities').where('finished_ms', '<=', untilMs);
}

async function readWatched(
  tables: CommonTables,
  { nowMs, after, leases }: WatchedQuery,
): Promise<WatchedPage['items']> {
  const candidates = tables.selectFrom('entities').select(['id', 'due_ms', 'lease']).where('id', '>', after);
  // Many entities may have a deadline far ahead, and a sweep must not read those. The lower bound and `offset 0` make
  // Postgres use the index of deadlines, even on a table that it has no statistics for.
  const due = candidates.where('due_ms', '>=', 0).where('due_ms', '<=', nowMs).offset(sql.lit(0));
  const leased = candidates.where('lease', 'is not', null).orderBy('id').limit(LIMITS.pageItems);

  let query = tables.selectFrom(due.as('due')).selectAll();
  if (leases) query = query.union(tables.selectFrom(leased.as('leased')).selectAll());
  const rows = await query.orderBy('id').limit(LIMITS.pageItems).execute();
  return rows.map(({ id, due_ms, lease }) => ({
    id,
    dueMs: due_ms,
    lease: JSON.parse(lease ?? 'null') as SweeperWatch['lease'],
  }));
}

async function hasAnyDeadline(tables: CommonTables): Promise<boolean> {
  const row = await tables
    .selectFrom('entities')
    .select('id')
    .where('due_ms', 'is not', null)
    .orderBy('due_ms')
    .limit(1)
    .executeTakeFirst();
  return row !== undefined;
}

/** Returns the function that turns a row of a kind's view into the summary that a list shows. */
export function summarizerOf<State, Summary>(kind: {
  summarize(state: State, nowMs: number): Summary;
}): (row: { json: string }) => Summary {
  return ({ json }) => kind.summarize(JSON.parse(json) as State, Date.now());
}
