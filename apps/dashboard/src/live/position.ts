import { latestPosition } from 'wakeline/browser';
import { useLoad, type Loaded } from './load.js';
import { setTimeOfPosition, useRoute } from './route.js';
import { client } from './session.js';

/** Looks up when the log was at a position. Before its first event, that is an instant before that event. */
async function timeOf(position: number): Promise<string | null> {
  if (position > (await latestPosition(client))) return null;
  const [last] = (await client.events({ at: position, newestFirst: true, limit: 1 })).items;
  if (last) return last.event.time;
  const [first] = (await client.events({ limit: 1 })).items;
  return first ? new Date(Date.parse(first.event.time) - 1).toISOString() : null;
}

/** Has data once the moment to show is known, which takes a query if the address gives it as a position. */
export function useKnownMoment(): Loaded<true> {
  const { params, position } = useRoute();
  const unknown = params.at === undefined ? position : undefined;
  const { error } = useLoad({}, [unknown], async () => {
    if (unknown !== undefined) setTimeOfPosition(unknown, await timeOf(unknown));
  });
  return unknown === undefined ? { data: true } : { error };
}
