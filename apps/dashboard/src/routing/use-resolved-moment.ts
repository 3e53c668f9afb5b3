import { latestPosition } from 'wakeline/browser';
import { client } from '../api/client.js';
import type { QueryResult } from '../api/live-query.js';
import { useLiveQuery } from '../api/use-live-query.js';
import { setTimeOfPosition, useRoute } from './route.js';

/**
 * If the address gives the moment to show as a position in the log, looks up that position's time for the route.
 * The result has data once the moment is known, and the shell shows no page before then.
 */
export function useResolvedMoment(): QueryResult<true> {
  const { params, position } = useRoute();
  const unresolvedPosition = params.at === undefined ? position : undefined;

  const { error } = useLiveQuery({}, [unresolvedPosition], async () => {
    if (unresolvedPosition === undefined) return;
    const time = await lookUpTimeOf(unresolvedPosition);
    setTimeOfPosition(unresolvedPosition, time);
  });
  return unresolvedPosition === undefined ? { data: true } : { error };
}

/** When the log was at this position, or null if the log has not reached it. */
async function lookUpTimeOf(position: number): Promise<string | null> {
  if (position > (await latestPosition(client))) return null;

  const [eventAtPosition] = (await client.events({ at: position, newestFirst: true, limit: 1 })).items;
  if (eventAtPosition) return eventAtPosition.event.time;

  // The position is before the log's first event, so its time is just before that event's time.
  const [firstEvent] = (await client.events({ limit: 1 })).items;
  return firstEvent ? new Date(Date.parse(firstEvent.event.time) - 1).toISOString() : null;
}
