import { agent, ALL_VISIBLE, readVisibleRows, tagsRequiredBy } from '@wakeline/domain';
import type { AgentFilter, AgentSummary, Page, ReadScope } from '@wakeline/domain';
import { fromIdCursor, toIdCursor } from '@wakeline/log';
import { summarizerOf, toHashedKey, toPage, type ViewRunner } from '@wakeline/projection';
import type { AgentTables } from './projection.js';

/** The SQL behind the list of agents, and behind the fleet's metrics. */
export class AgentQueries {
  constructor(private readonly view: ViewRunner<AgentTables>) {}

  list(
    filter: AgentFilter,
    { id: onlyId, owner }: Partial<ReadScope> = {},
    isVisible = ALL_VISIBLE,
  ): Promise<Page<AgentSummary>> {
    const { state = [], includeRetired, cursor, limit } = filter;
    const states = [state].flat();
    const tags = tagsRequiredBy(filter).map(toHashedKey);
    return this.view.read(filter.minPosition, async (db) => {
      let query = db.selectFrom('entities').select(['id', 'json']);
      if (onlyId !== undefined) query = query.where('id', '=', onlyId);
      if (owner !== undefined) {
        query = query.where((where) => where('owner', 'is', null).or('owner', '=', toHashedKey(owner)));
      }
      query = includeRetired ? query.where('state', '<>', 'deleted') : query.where('retired', '=', false);
      if (states.length > 0) query = query.where('state', 'in', states);
      for (const tag of tags) {
        query = query.where('id', 'in', db.selectFrom('tags').select('id').where('tag', '=', tag));
      }
      // A registration may name a conversation and no owner. The column can't hide such an agent, so each row is
      // checked too.
      const rows = await readVisibleRows<{ id: string; json: string }>(
        limit + 1,
        (last, count) =>
          query
            .where('id', '>', last?.id ?? fromIdCursor(cursor))
            .orderBy('id')
            .limit(count)
            .execute(),
        ({ id }) => isVisible(agent.name, id),
      );
      return toPage(rows, limit, summarizerOf(agent), ({ id }) => toIdCursor(id));
    });
  }

  countWithWaitingSuccessor(): Promise<number> {
    return this.view.read(undefined, async (db) => {
      const { count } = await db
        .selectFrom('entities')
        .select(({ fn }) => fn.countAll<number>().as('count'))
        .where('successor_waits', '=', true)
        .where('retired', '=', false)
        .executeTakeFirstOrThrow();
      return count;
    });
  }

  countByState(): Promise<{ state: string; count: number }[]> {
    return this.view.read(undefined, (db) =>
      db
        .selectFrom('entities')
        .select(({ fn }) => ['state', fn.countAll<number>().as('count')])
        .where('retired', '=', false)
        .groupBy('state')
        .execute(),
    );
  }
}
