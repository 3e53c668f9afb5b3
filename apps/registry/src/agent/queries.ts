import { agent, Id, LIMITS } from '@wakeline/domain';
import type { AgentFilter, AgentRecord, AgentSummary, Page, Watch } from '@wakeline/domain';
import { badCursor } from '@wakeline/log';
import { toPage, type Runner } from '@wakeline/projection';
import { tag, type AgentTables } from './projection.js';

function summaryOf({ json }: { json: string }): AgentSummary {
  return agent.summarize(JSON.parse(json) as AgentRecord, Date.now());
}

function toCursor({ id }: { id: string }): string {
  return Buffer.from(`after:${id}`).toString('base64url');
}

function fromCursor(cursor: string): string {
  const id = Buffer.from(cursor, 'base64url').toString().slice('after:'.length);
  if (Id.safeParse(id).success && toCursor({ id }) === cursor) return id;
  throw badCursor('cursor', cursor);
}

export class AgentQueries {
  constructor(readonly view: Runner<AgentTables>) {}

  get(id: string, minPosition?: number): Promise<AgentSummary> {
    return this.view.read(minPosition, async (db) => {
      await this.view.checkEntity(agent.name, id);
      return summaryOf(await db.selectFrom('agents').select('json').where('id', '=', id).executeTakeFirstOrThrow());
    });
  }

  list(filter: AgentFilter): Promise<Page<AgentSummary>> {
    const { state = [], label = [], capability = [], includeRetired, cursor, limit } = filter;
    const states = [state].flat();
    const tags = [
      ...[label].flat().map((text) => tag('label', text)),
      ...[capability].flat().map((name) => tag('capability', name)),
    ];
    return this.view.read(filter.minPosition, async (db) => {
      let query = db.selectFrom('agents').select(['id', 'json']);
      if (cursor !== undefined) query = query.where('id', '>', fromCursor(cursor));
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
        summaryOf,
        toCursor,
      );
    });
  }

  /** Agents that have a lease, or a deadline that is due. */
  watched(nowMs: number, after: string): Promise<Page<Watch & { id: string }>> {
    return this.view.read(undefined, async (db) => {
      const rows = await db
        .selectFrom('agents')
        .select(['id', 'due_ms', 'lease'])
        .where((where) => where('lease', 'is not', null).or('due_ms', '<=', nowMs))
        .where('id', '>', after)
        .orderBy('id')
        .limit(LIMITS.pageItems)
        .execute();
      return {
        items: rows.map(({ id, due_ms, lease }) => ({
          id,
          dueMs: due_ms,
          lease: JSON.parse(lease ?? 'null') as Watch['lease'],
        })),
        next: rows[LIMITS.pageItems - 1]?.id ?? null,
      };
    });
  }

  countByState(): Promise<{ state: string; count: number }[]> {
    return this.view.read(undefined, (db) =>
      db
        .selectFrom('agents')
        .select(({ fn }) => ['state', fn.countAll<number>().as('count')])
        .where('retired', '=', false)
        .groupBy('state')
        .execute(),
    );
  }
}
