import type { z } from 'zod';
import { entityEvents } from './event-queries.js';
import { One, page, Paged, type Query } from './query.js';

type TypedQuery<Path, Input, Output> = Query & { path: Path; input: Input; output: Output };

type AdminQueries<Summary extends z.ZodType> = {
  list: TypedQuery<'', typeof Paged, ReturnType<typeof page<Summary>>>;
  get: TypedQuery<'/{id}', typeof One, Summary>;
  events: Omit<typeof entityEvents, 'role'> & { role: 'admin' };
};

/**
 * Builds the queries of a kind that only an admin may read, and that has no view, such as `token`.
 * Lifecycle answers `list` and `get` from the log, so those two work even while Postgres is down.
 */
export function adminQueries<Summary extends z.ZodType>(summary: Summary): AdminQueries<Summary> {
  const lifecycleQuery = { role: 'admin', service: 'lifecycle' } as const;
  return {
    list: { ...lifecycleQuery, help: 'List them, in order of id', path: '', input: Paged, output: page(summary) },
    get: { ...lifecycleQuery, help: 'Show one', path: '/{id}', input: One, output: summary },
    events: { ...entityEvents, role: 'admin' },
  };
}
