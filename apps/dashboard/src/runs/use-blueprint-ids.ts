import { readAll, type BlueprintSummary } from 'wakeline/browser';
import { client } from '../api/client.js';
import type { QueryResult } from '../api/live-query.js';
import { useLiveQuery } from '../api/use-live-query.js';

/** The ids of the published blueprints, kept live. */
export function useBlueprintIds(): QueryResult<string[]> {
  return useLiveQuery({ kind: 'blueprint' }, [], async (freshness) => {
    const { items } = await readAll<BlueprintSummary>(client, 'blueprint', 'list', freshness);
    return items.map(({ id }) => id);
  });
}
