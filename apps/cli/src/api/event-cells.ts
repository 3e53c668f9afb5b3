import type { CloudEvent, HistoryItem } from '@wakeline/domain';
import { sanitizeLine } from '../output.js';
import { EMPTY_CELL, formatValue, labelOf, MAX_CELL_CHARS, truncateCell } from './format-value.js';

export const EVENT_COLUMNS = ['position', 'time', 'entity', 'event', 'by', 'detail'];

const MAX_REASON_CHARS = 2 * MAX_CELL_CHARS;
/** Events from these sources can hold megabytes of text, which other verbs show in full. */
const SOURCES_WITH_LONG_TEXTS =
  /^\/(conversations|personas|feedback|projects|runs|schedules|blueprints|memories|boards)\//;

/** Formats an event as one row of a table, with a cell for each of `EVENT_COLUMNS`. */
export function eventCellsOf({ position, event }: HistoryItem): string[] {
  // A type looks like `wakeline.agent.transitioned.v1`, and a source like `/agents/web`.
  const eventName = event.type.split('.').slice(2, -1).join('.');
  const entity = event.source.slice(1);
  const cells = [String(position), event.time, entity, eventName, event.authid ?? EMPTY_CELL];
  return [...cells.map(sanitizeLine), detailOf(event)];
}

/** Sums up an event's data, as in `running → failed trigger=exit (exit code 1)`. */
function detailOf({ source, data }: CloudEvent): string {
  const { from, to, reason, deadline: _deadline, endsLease: _endsLease, ...otherFields } = data;
  const shouldTruncate = SOURCES_WITH_LONG_TEXTS.test(source);

  const parts: string[] = [];
  if (to !== undefined) parts.push(`${formatValue('from', from)} → ${formatValue('to', to)}`);
  for (const [name, value] of Object.entries(otherFields)) {
    const text = formatValue(name, value);
    // A trigger says what caused the event. A holder's own report, or an operator's order, is too common to show.
    const isUsualTrigger = name === 'trigger' && (value === 'report' || value === 'order');
    if (value === false || text === EMPTY_CELL || isUsualTrigger) continue;
    parts.push(`${labelOf(name)}=${shouldTruncate ? truncateCell(text) : text}`);
  }
  if (reason !== undefined) parts.push(`(${truncateCell(formatValue('reason', reason), MAX_REASON_CHARS)})`);
  return parts.join(' ');
}
