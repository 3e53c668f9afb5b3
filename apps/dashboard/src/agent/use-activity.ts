import { useState } from 'react';
import { readActivity, type ActivityEntry, type CloudEvent } from 'wakeline/browser';
import { client } from '../api/client.js';
import type { EntityRef } from '../api/live-events.js';
import type { QueryResult } from '../api/live-query.js';
import type { PartialList } from '../api/use-entity-list.js';
import { useLiveQuery } from '../api/use-live-query.js';
import { usePastTime } from '../routing/moment.js';
import { totalOf, type Total } from '../spend/total.js';

/** The most entries that `readActivity` returns. */
const MAX_ENTRIES = 1000;
/** A run's steps are not in the timeline, so only these of its events change it. */
const RUN_EVENT_TYPES = /^wakeline\.run\.(initialized|approved|rejected|resolved|terminated)\./;

export interface Activity extends PartialList<ActivityEntry> {
  /** All of the agent's calls, including those that are older than the entries. */
  total: Total;
}

/** The latest `count` entries of an agent's timeline, kept live. */
export function useActivity(agent: string, count: number): QueryResult<Activity> {
  const until = usePastTime();
  const [filter] = useState(() => new ActivityEventFilter(agent));
  const watch = { kind: ['agent', 'run', 'call'], matches: filter.matches, isCostly: true };

  return useLiveQuery(watch, [agent, count], async (freshness) => {
    // `readActivity` takes no minimum position, so these queries also wait until its three views have caught up.
    const [spend] = await Promise.all([
      client.spend({ ...freshness, agent, until }),
      client.events({ ...freshness, kind: 'agent', id: agent, limit: 1 }),
      client.runs.list({ ...freshness, agent, limit: 1 }),
    ]);
    const entries = await readActivity(client, agent, { until, limit: Math.min(count + 1, MAX_ENTRIES) });
    filter.noteEntries(entries);
    return { items: entries.slice(0, count), hasMore: entries.length > count, total: totalOf(spend.items) };
  });
}

/**
 * Tells which events may change one agent's timeline, so that the calls of other agents cause no reads.
 * A call's last event does not name the agent, so the filter keeps the ids of the agent's calls that are under way.
 */
class ActivityEventFilter {
  private readonly openCalls = new Set<string>();
  /** Until the first read ends, any call that closes may be one that the agent began before the page was opened. */
  private hasRead = false;

  constructor(private readonly agent: string) {}

  noteEntries(entries: ActivityEntry[]): void {
    this.hasRead = true;
    for (const { id, call } of entries) {
      // A lost call closes again if its report comes after all.
      if (call?.outcome === null || call?.outcome === 'lost') this.openCalls.add(id);
    }
  }

  readonly matches = ({ type, data }: CloudEvent, { kind, id }: EntityRef): boolean => {
    if (kind === 'agent') return id === this.agent;
    if (kind === 'run') return RUN_EVENT_TYPES.test(type);
    if (type === 'wakeline.call.corrected.v1') return true;
    if (type === 'wakeline.call.closed.v1') return this.openCalls.delete(id) || !this.hasRead;

    const isOwnCall = data.agent === this.agent;
    if (isOwnCall && type === 'wakeline.call.opened.v1') this.openCalls.add(id);
    return isOwnCall;
  };
}
