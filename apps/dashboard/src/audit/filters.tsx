import type { ReactNode } from 'react';
import { eventTypesOf, KIND_NAMES, ORDERS, rolesFor, type OrderVerb } from 'wakeline/browser';
import { sessionStore } from '../api/session.js';
import { hrefTo, setParams } from '../routing/navigation.js';
import { parseTime } from '../routing/parse-time.js';
import { useRoute } from '../routing/route.js';
import { useStore } from '../state/store.js';
import { SelectFilter, TextFilter } from '../ui/filters.js';
import { TimeField } from '../ui/time-field.js';
import type { EventFilter } from './use-latest-events.js';

/** The audit page's filter controls. They keep their values in the address, where `useAuditFilters` reads them. */
export function AuditFilters(): ReactNode {
  const session = useStore(sessionStore);
  const filters = useAuditFilters();

  const mayReadEventsOf = (kind: string): boolean =>
    session.state === 'open' && rolesFor(`${kind}.events`).includes(session.identity.role);
  const readableKinds = KIND_NAMES.filter(mayReadEventsOf);
  const chosenKinds = readableKinds.filter((kind) => filters.kind === undefined || kind === filters.kind);

  return (
    <div className="filters">
      <SelectFilter param="kind" label="Kind" options={readableKinds} />
      <SelectFilter param="type" label="Event type" options={chosenKinds.flatMap(eventTypesOf)} />
      <SelectFilter param="order" label="Order" options={Object.keys(ORDERS)} />
      <TextFilter param="id" label="Entity id" />
      <TextFilter param="caller" label="Caller" />
      <TextFilter param="correlation" label="Correlation id" />
      <div className="filters">
        <TimeFilter param="since" label="From" value={filters.since} />
        <TimeFilter param="until" label="Until" value={filters.until} />
      </div>
      {Object.keys(filters).length > 0 && <a href={hrefTo('audit')}>Clear the filters</a>}
    </div>
  );
}

/** The filters that the address sets. Empty filters are left out. */
export function useAuditFilters(): EventFilter {
  const { kind, id, type, order, caller, correlation, since, until } = useRoute().params;
  const filters = {
    kind,
    type,
    order: order as OrderVerb | undefined,
    id: id?.trim(),
    caller: caller?.trim(),
    correlation: correlation?.trim(),
    since: normalizeTime(since),
    until: normalizeTime(until),
  };
  return Object.fromEntries(Object.entries(filters).filter(([, value]) => value));
}

/** A text that is not a time is passed on as it is, so that the server refuses it with an error that names it. */
function normalizeTime(text: string | undefined): string | undefined {
  const ms = parseTime(text ?? '');
  return Number.isNaN(ms) ? text : new Date(ms).toISOString();
}

function TimeFilter({
  param,
  label,
  value = '',
}: {
  param: string;
  label: string;
  value: string | undefined;
}): ReactNode {
  // NaN stands for an empty field, which removes the filter.
  const accepts = (ms: number): boolean => Number.isNaN(ms) || ms > 0;
  const setTime = (ms: number): void =>
    setParams({ [param]: Number.isNaN(ms) ? undefined : new Date(ms).toISOString() });
  return (
    <label className="time-filter">
      <span className="muted">{label}</span>
      <TimeField valueMs={parseTime(value)} accepts={accepts} onChange={setTime} />
    </label>
  );
}
