import { agent, tagsWanted } from '@wakeline/domain';
import type { AgentFilter, AgentSummary, Page } from '@wakeline/domain';
import { idAfter, idCursor } from '@wakeline/log';
import { summaryOf, hashTag, toPage, type Runner } from '@wakeline/projection';
import type { AgentTables } from './projection.js';

export class AgentQueries {
  constructor(private readonly view: Runner<AgentTables>) {}

  list(filter: AgentFilter, only?: string): Promise<Page<AgentSummary>> {
    const { state = [], includeRetired, cursor, limit } = filter;
    const [states, tags] = [[state].flat(), tagsWanted(filter).map(hashTag)];
    return this.view.read(filter.minPosition, async (db) => {
      let query = db.selectFrom('entities').select(['id', 'json']);
      if (only !== undefined) query = query.where('id', '=', only);
      if (cursor !== undefined) query = query.where('id', '>', idAfter(cursor));
      if (!includeRetired) query = query.where('retired', '=', false);
      if (states.length > 0) query = query.where('state', 'in', states);
      for (const one of tags)
        query = query.where('id', 'in', db.selectFrom('tags').select('id').where('tag', '=', one));
      return toPage(
        await query
          .orderBy('id')
          .limit(limit + 1)
          .execute(),
        limit,
        summaryOf(agent),
        ({ id }) => idCursor(id),
      );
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
