import type { ReactNode } from 'react';
import type { HistoryItem, ScheduleSummary } from 'wakeline/browser';
import { client } from '../api/client.js';
import { useLiveQuery } from '../api/use-live-query.js';
import { EventList } from '../audit/event-list.js';
import { usePastTime } from '../routing/moment.js';
import { hrefTo } from '../routing/navigation.js';
import { Card } from '../ui/card.js';
import { formatCount, formatNumber } from '../ui/format.js';
import { PropertyList } from '../ui/property-list.js';
import { WhenLoaded } from '../ui/when-loaded.js';
import type { FiringOutcome } from './outcome-badge.js';

const OUTCOMES_WITHOUT_RUN = ['skipped', 'missed', 'failed'] as const;
const LISTED_EVENT_COUNT = 5;

/** How many firings are queued, how many have had each outcome, and the latest firings that started no run. */
export function FiringsCard({ schedule }: { schedule: ScheduleSummary }): ReactNode {
  const { id, totals, pending } = schedule;
  const at = usePastTime();
  const watch = { kind: 'schedule', id, eventTypes: /\.(skipped|missed|failed)\./ };
  const query = useLiveQuery<HistoryItem[]>(watch, [], async (freshness) => {
    const input = { ...freshness, at, newestFirst: true, limit: LISTED_EVENT_COUNT };
    const lists = await Promise.all(
      OUTCOMES_WITHOUT_RUN.map((outcome) => client.schedules.events(id, { ...input, type: eventTypeOf(outcome) })),
    );
    const newestFirst = lists.flatMap(({ items }) => items).sort((a, b) => b.position - a.position);
    return newestFirst.slice(0, LISTED_EVENT_COUNT);
  });

  const totalOf = (outcome: FiringOutcome): ReactNode => {
    const href = hrefTo('audit', { kind: 'schedule', id, type: eventTypeOf(outcome) });
    return totals[outcome] === 0 ? 0 : <a href={href}>{formatNumber(totals[outcome])}</a>;
  };
  const properties = {
    Queued: pending > 0 && describeQueue(schedule),
    Started: totalOf('started'),
    Skipped: totalOf('skipped'),
    Missed: totalOf('missed'),
    Failed: totalOf('failed'),
  };
  return (
    <Card title="Firings">
      <PropertyList properties={properties} />
      <WhenLoaded query={query}>
        {(items) => items.length > 0 && <EventList items={items} pageEntity={{ kind: 'schedule', id }} />}
      </WhenLoaded>
    </Card>
  );
}

function describeQueue({ pending, state }: ScheduleSummary): string {
  const queue = `${formatCount(pending, 'firing')}, with no run yet`;
  return state === 'paused'
    ? `${queue}. A firing that was queued at a set time waits until the schedule is resumed`
    : queue;
}

function eventTypeOf(outcome: FiringOutcome): string {
  return `wakeline.schedule.${outcome}.v1`;
}
