import type { ScheduleSummary } from 'wakeline/browser';
import { client } from '../api/client.js';
import type { QueryResult } from '../api/live-query.js';
import { useLiveQuery } from '../api/use-live-query.js';
import { usePastTime } from '../routing/moment.js';

/** A schedule as it is at the moment that is shown, kept live. A deleted schedule is not found. */
export function useSchedule(id: string): QueryResult<ScheduleSummary> {
  const at = usePastTime();
  return useLiveQuery({ kind: 'schedule', id }, [], (freshness) => client.schedules.get(id, { ...freshness, at }));
}
