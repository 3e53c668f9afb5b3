import type { ReactNode } from 'react';
import { useShownTimeMs } from '../routing/moment.js';
import { formatAgo } from './format.js';

/** A time such as "3 min ago". It is counted from the moment that the dashboard shows, which may be in the past. */
export function TimeAgo({ time }: { time: string }): ReactNode {
  const shownTimeMs = useShownTimeMs();
  return (
    <time dateTime={time} title={time}>
      {formatAgo(time, shownTimeMs)}
    </time>
  );
}
