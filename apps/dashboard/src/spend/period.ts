// The period that the Spend page and the list of calls cover. It is whole UTC days, and the address has it as `period`.

import { useRoute } from '../routing/route.js';

export const DAY_MS = 86_400_000;

export const PERIOD_LABELS = {
  today: 'Today',
  '7d': 'Last 7 days',
  '30d': 'Last 30 days',
  '90d': 'Last 90 days',
  month: 'This month',
  'last-month': 'Last month',
  all: 'All time',
};
export type Period = keyof typeof PERIOD_LABELS;

const DEFAULT_PERIOD: Period = '30d';
const DAY_COUNTS = { today: 1, '7d': 7, '30d': 30, '90d': 90 };

/** Both ends are included. A range with no `until` ends now. */
export interface TimeRange {
  since?: string | undefined;
  until?: string | undefined;
}

export function usePeriod(): Period {
  const { period = '' } = useRoute().params;
  return Object.hasOwn(PERIOD_LABELS, period) ? (period as Period) : DEFAULT_PERIOD;
}

/** The times of a period, as it is now or as it was at the past time `at`. */
export function rangeOf(period: Period, at: string | undefined): TimeRange {
  if (period === 'all') return { until: at };

  const shown = at ? new Date(at) : new Date();
  const year = shown.getUTCFullYear();
  const month = shown.getUTCMonth();
  if (period === 'month') return { since: timeOf(Date.UTC(year, month)), until: at };
  if (period === 'last-month') {
    return { since: timeOf(Date.UTC(year, month - 1)), until: timeOf(Date.UTC(year, month) - 1) };
  }
  const todayMs = Date.UTC(year, month, shown.getUTCDate());
  return { since: timeOf(todayMs - (DAY_COUNTS[period] - 1) * DAY_MS), until: at };
}

/** The UTC day of a time, as a report names it. */
export function dayOf(time: string | number): string {
  return new Date(time).toISOString().slice(0, 'YYYY-MM-DD'.length);
}

function timeOf(ms: number): string {
  return new Date(ms).toISOString();
}
