import type { ReactNode } from 'react';
import { formatUsd, type SpendRow } from 'wakeline/browser';
import { formatCount } from '../ui/format.js';
import { DAY_MS, dayOf, type TimeRange } from './period.js';

/** With more bars than this, a bar would be thinner than a pixel on a phone. */
const MAX_DAYS = 300;
const DAY_FORMAT = new Intl.DateTimeFormat(undefined, { dateStyle: 'medium', timeZone: 'UTC' });

type Day = Pick<SpendRow, 'key' | 'costUsd' | 'calls'>;

/** A bar for each UTC day of the range. A screen reader gets a list of the days with their cost. */
export function DayChart({ days, range }: { days: SpendRow[]; range: TimeRange }): ReactNode {
  const allDays = withEmptyDays(days, range);
  const shownDays = allDays.slice(-MAX_DAYS);
  const maxUsd = Math.max(...shownDays.map(({ costUsd }) => costUsd));
  const axisDays = shownDays.filter((_, index) => index === 0 || index === shownDays.length - 1);
  return (
    <div className="day-chart">
      <small aria-hidden="true">{formatUsd(maxUsd)}</small>
      <ol aria-label="Cost by UTC day">
        {shownDays.map((day) => (
          <DayBar key={day.key} day={day} maxUsd={maxUsd} />
        ))}
      </ol>
      <div aria-hidden="true">
        {axisDays.map(({ key }) => (
          <small key={key}>{formatDay(key)}</small>
        ))}
      </div>
      {allDays.length > MAX_DAYS && <small>The chart has only the last {MAX_DAYS} days.</small>}
    </div>
  );
}

function DayBar({ day: { key, costUsd, calls }, maxUsd }: { day: Day; maxUsd: number }): ReactNode {
  const spending = calls > 0 ? `${formatUsd(costUsd)} for ${formatCount(calls, 'call')}` : 'no calls';
  const label = `${formatDay(key)}: ${spending}`;
  const heightPercent = maxUsd > 0 ? (100 * costUsd) / maxUsd : 0;
  return (
    <li title={label}>
      <i role="img" aria-label={label} className={calls > 0 ? 'pending' : ''} style={{ height: `${heightPercent}%` }} />
    </li>
  );
}

/** A report has only the days with calls. A range with no start begins with the first of those days. */
function withEmptyDays(days: SpendRow[], { since, until }: TimeRange): Day[] {
  const rowsByDay = new Map(days.map((row) => [row.key, row]));
  const today = dayOf(Date.now());
  const firstMs = Date.parse(since ?? days[0]?.key ?? today);
  // The server's clock may have reached a day that the browser's has not.
  const lastMs = Math.max(Date.parse(until ?? today), Date.parse(days.at(-1)?.key ?? today));

  const allDays: Day[] = [];
  for (let dayMs = firstMs; dayMs <= lastMs; dayMs += DAY_MS) {
    const key = dayOf(dayMs);
    allDays.push(rowsByDay.get(key) ?? { key, costUsd: 0, calls: 0 });
  }
  return allDays;
}

function formatDay(day: string): string {
  return DAY_FORMAT.format(new Date(day));
}
