import type { ReactNode } from 'react';
import { eventTypesOf, KIND_NAMES, ORDERS, rolesFor, type OrderVerb } from 'wakeline/browser';
import { useCell } from '../live/cell.js';
import { href, setParams, useRoute } from '../live/route.js';
import { session } from '../live/session.js';
import { parseTime } from '../live/time.js';
import { Choice, Filter } from '../ui/parts.js';
import { TimeField } from '../ui/time-field.js';
import type { EventFilter } from './events.js';

/** A text that is no time is passed on as it is, so that the server's refusal names it. */
function asTime(given: string | undefined): string | undefined {
  const ms = parseTime(given ?? '');
  return Number.isNaN(ms) ? given : new Date(ms).toISOString();
}

/** The filters in the address. Each has a field on the page. */
export function useFilters(): EventFilter {
  const { kind, id, type, order, caller, correlation, since, until } = useRoute().params;
  const texts = { id: id?.trim(), caller: caller?.trim(), correlation: correlation?.trim() };
  const all = {
    kind,
    type,
    order: order as OrderVerb | undefined,
    ...texts,
    since: asTime(since),
    until: asTime(until),
  };
  return Object.fromEntries(Object.entries(all).filter(([, value]) => value));
}

export function Filters(): ReactNode {
  const now = useCell(session);
  const filters = useFilters();
  const kinds = KIND_NAMES.filter(
    (kind) => now.state === 'open' && rolesFor(`${kind}.events`).includes(now.identity.role),
  );
  const types = kinds.filter((kind) => kind === (filters.kind ?? kind)).flatMap(eventTypesOf);
  return (
    <div className="filters">
      <Choice name="kind" label="Kind" options={kinds} />
      <Choice name="type" label="Event type" options={types} />
      <Choice name="order" label="Order" options={Object.keys(ORDERS)} />
      <Filter name="id" label="Entity id" />
      <Filter name="caller" label="Caller" />
      <Filter name="correlation" label="Correlation id" />
      <div className="filters">
        <Bound name="since" label="From" value={filters.since} />
        <Bound name="until" label="Until" value={filters.until} />
      </div>
      {Object.keys(filters).length > 0 && <a href={href('audit')}>Clear the filters</a>}
    </div>
  );
}

function Bound({ name, label, value = '' }: { name: string; label: string; value: string | undefined }): ReactNode {
  return (
    <label className="bound">
      <span className="muted">{label}</span>
      <TimeField
        valueMs={parseTime(value)}
        accepts={(ms) => Number.isNaN(ms) || ms > 0}
        onChange={(ms) => setParams({ [name]: Number.isNaN(ms) ? undefined : new Date(ms).toISOString() })}
      />
    </label>
  );
}
