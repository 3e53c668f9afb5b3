// Puts a schedule's settings into words.

import { durationTextOf, type ScheduleSummary } from 'wakeline/browser';

/** What a firing does if the schedule's last run has not ended. */
export const OVERLAP_LABELS: Record<ScheduleSummary['overlap'], string> = {
  skip: 'Skip the firing',
  queue: 'Queue the firing',
  cancel: 'Cancel the last run',
  allow: 'Run both at once',
};

const CRON_BY_NICKNAME = new Map([
  ['@hourly', '0 * * * *'],
  ['@daily', '0 0 * * *'],
  ['@weekly', '0 0 * * 0'],
  ['@monthly', '0 0 1 * *'],
]);
/** In a cron expression, both 0 and 7 are Sunday. */
const WEEKDAYS = ['Sunday', 'Monday', 'Tuesday', 'Wednesday', 'Thursday', 'Friday', 'Saturday', 'Sunday'];
const NUMBER = /^\d+$/;
/** Only a step that divides the hour gives even intervals. */
const EVEN_MINUTE_STEP = /^\*\/(2|3|4|5|6|10|12|15|20|30)$/;

/** Such as "Every day at 02:00, Europe/Berlin". A cron expression of a less common form is shown as it is. */
export function describeTiming({ cron, timezone, everyMs }: ScheduleSummary): string {
  if (everyMs !== null) return `Every ${durationTextOf(everyMs)}`;
  return `${describeCron(cron ?? '') ?? `At “${cron}”`}, ${timezone}`;
}

function describeCron(cron: string): string | undefined {
  const fields = (CRON_BY_NICKNAME.get(cron) ?? cron).split(/\s+/);
  const [minute = '', hour = '', day = '', month, weekday = ''] = fields;
  if (fields.length !== 5 || month !== '*') return undefined;
  if (hour === '*' && day === '*' && weekday === '*') return describeMinutes(minute);

  const days = describeDays(day, weekday);
  if (!days || !NUMBER.test(hour) || !NUMBER.test(minute)) return undefined;
  return `${days} at ${hour.padStart(2, '0')}:${minute.padStart(2, '0')}`;
}

function describeMinutes(minute: string): string | undefined {
  if (minute === '*') return 'Every minute';
  if (NUMBER.test(minute)) return `Every hour at :${minute.padStart(2, '0')}`;
  const step = EVEN_MINUTE_STEP.exec(minute)?.[1];
  return step && `Every ${step} minutes`;
}

function describeDays(day: string, weekday: string): string | undefined {
  if (day !== '*') return NUMBER.test(day) && weekday === '*' ? `On day ${day} of the month` : undefined;
  if (weekday === '*') return 'Every day';
  if (weekday === '1-5') return 'Monday to Friday';
  return NUMBER.test(weekday) ? `Every ${WEEKDAYS[Number(weekday)]}` : undefined;
}
