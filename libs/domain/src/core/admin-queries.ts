import type { z } from 'zod';
import { entityEventsQuery } from './event-queries.js';
import { GetEntityInput, pageSchemaOf, PageInput, type Query } from './query.js';

type TypedQuery<Path, Input, Output> = Query & { path: Path; input: Input; output: Output };

type AdminQueries<Summary extends z.ZodType> = {
  list: TypedQuery<'', typeof PageInput, ReturnType<typeof pageSchemaOf<Summary>>>;
  get: TypedQuery<'/{id}', typeof GetEntityInput, Summary>;
  events: Omit<typeof entityEventsQuery, 'role'> & { role: 'admin' };
};

/**
 * Builds the queries of a kind that only an admin may read, and that has no view, such as `token`.
 * Lifecycle answers `list` and `get` from the log, so those two work even while Postgres is down.
 */
export function adminQueries<Summary extends z.ZodType>(summary: Summary): AdminQueries<Summary> {
  const lifecycleQuery = { role: 'admin', service: 'lifecycle' } as const;
  return {
    list: {
      ...lifecycleQuery,
      help: 'List them, in order of id',
      path: '',
      input: PageInput,
      output: pageSchemaOf(summary),
    },
    get: { ...lifecycleQuery, help: 'Show one', path: '/{id}', input: GetEntityInput, output: summary },
    events: { ...entityEventsQuery, role: 'admin' },
  };
}
