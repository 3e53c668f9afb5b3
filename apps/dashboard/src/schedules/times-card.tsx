import type { ReactNode } from 'react';
import type { ScheduleSummary } from 'wakeline/browser';
import { client } from '../api/client.js';
import { useLiveQuery } from '../api/use-live-query.js';
import { useIsPast } from '../routing/moment.js';
import { Card } from '../ui/card.js';
import { formatTimeInZone } from '../ui/format.js';
import { WhenLoaded } from '../ui/when-loaded.js';

const TIME_COUNT = 5;
/** A paused schedule's times pass with no event, so nothing else would make the card read them again. */
const PAUSED_POLL_MS = 10_000;

/** The schedule's coming times. The server works them out from the present settings, so the past has only the next. */
export function TimesCard({ schedule }: { schedule: ScheduleSummary }): ReactNode {
  const { id, state, timezone, nextAt } = schedule;
  const isPast = useIsPast();
  const isPaused = state === 'paused';
  const watch = { kind: 'schedule', id, ...(isPaused && { pollMs: PAUSED_POLL_MS }) };
  const query = useLiveQuery(watch, [], async () => {
    if (isPast) return [];
    const { items } = await client.schedules.times(id, { limit: TIME_COUNT });
    return items.map(({ time }) => time);
  });
  if (isPast && !nextAt) return null;

  const note = `In ${timezone ?? 'your time'}${isPaused ? ', once resumed' : ''}`;
  return (
    <Card title="Coming times" actions={<span className="muted">{note}</span>}>
      <WhenLoaded query={isPast && nextAt ? { data: [nextAt] } : query}>
        {(times) => (
          <ol className="rows">
            {times.map((time) => (
              <TimeRow key={time} time={time} timezone={timezone} />
            ))}
          </ol>
        )}
      </WhenLoaded>
    </Card>
  );
}

function TimeRow({ time, timezone }: { time: string; timezone: string | null }): ReactNode {
  const scheduleTime = formatTimeInZone(time, timezone ?? undefined);
  const localTime = formatTimeInZone(time, undefined);
  return (
    <li className="row-head">
      <time dateTime={time}>{scheduleTime}</time>
      {localTime !== scheduleTime && <span className="detail">{localTime} your time</span>}
    </li>
  );
}
