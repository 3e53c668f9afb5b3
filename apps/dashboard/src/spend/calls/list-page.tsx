import type { ReactNode } from 'react';
import type { CallSummary } from 'wakeline/browser';
import type { QueryResult } from '../../api/live-query.js';
import { readFirst } from '../../api/read-first.js';
import { useListLength, type PartialList } from '../../api/use-entity-list.js';
import { useLiveQuery } from '../../api/use-live-query.js';
import { usePastTime } from '../../routing/moment.js';
import { hrefTo } from '../../routing/navigation.js';
import { useRoute } from '../../routing/route.js';
import { EmptyState } from '../../ui/empty-state.js';
import { SelectFilter, TextFilter } from '../../ui/filters.js';
import { formatNumber, formatTime } from '../../ui/format.js';
import { ShowMoreEntities } from '../../ui/paging.js';
import { Table } from '../../ui/table.js';
import { WhenLoaded } from '../../ui/when-loaded.js';
import { SpendHead } from '../head.js';
import { NoCalls } from '../no-calls.js';
import { rangeOf, usePeriod, type TimeRange } from '../period.js';
import { useCallFilter, type CallFilter } from './filter.js';
import { CallBadge, describeCost, hasUsage, OUTCOME_TONES } from './outcome.js';

/** A table of the period's model calls, the newest first. */
export function CallListPage(): ReactNode {
  const filter = useCallFilter();
  const query = useCalls(filter);
  const isFiltered = Object.keys(filter).length > 0;
  return (
    <>
      <SpendHead path="calls" />
      <CallFilters filter={filter} isFiltered={isFiltered} />
      <div className="card">
        <WhenLoaded query={query}>{(list) => <CallTable list={list} isFiltered={isFiltered} />}</WhenLoaded>
      </div>
    </>
  );
}

function useCalls({ day, ...filter }: CallFilter): QueryResult<PartialList<CallSummary>> {
  const at = usePastTime();
  const period = usePeriod();
  const count = useListLength();
  return useLiveQuery({ kind: 'call' }, [filter, day, period, count], (freshness) => {
    const range = day ? rangeOfDay(day, at) : rangeOf(period, at);
    return readFirst<CallSummary>('call', { ...freshness, ...filter, ...range, includeRefused: true }, count);
  });
}

function rangeOfDay(day: string, at: string | undefined): TimeRange {
  const endOfDay = `${day}T23:59:59.999Z`;
  return { since: `${day}T00:00:00.000Z`, until: at && at < endOfDay ? at : endOfDay };
}

function CallFilters({ filter, isFiltered }: { filter: CallFilter; isFiltered: boolean }): ReactNode {
  const { period } = useRoute().params;
  // Only a link sets these filters, so they have no fields.
  const linkedFilters = (['label', 'board', 'item', 'day'] as const).filter((name) => filter[name]);
  return (
    <div className="filters">
      <TextFilter param="agent" label="Agent" />
      <TextFilter param="model" label="Model" />
      <TextFilter param="owner" label="Owner" />
      <TextFilter param="run" label="Run" />
      <SelectFilter param="outcome" label="Outcome" options={Object.keys(OUTCOME_TONES)} />
      {linkedFilters.map((name) => (
        <code key={name}>{`${name} ${filter[name]}`}</code>
      ))}
      {isFiltered && <a href={hrefTo('calls', { period })}>Clear the filters</a>}
    </div>
  );
}

function CallTable({ list, isFiltered }: { list: PartialList<CallSummary>; isFiltered: boolean }): ReactNode {
  if (list.items.length === 0) {
    return isFiltered ? (
      <EmptyState>No call of this period matches. A name must be given whole.</EmptyState>
    ) : (
      <NoCalls />
    );
  }
  return (
    <>
      <div className="amounts">
        <Table label="Calls" columns={['Call', 'Cost', 'Outcome', 'Tokens in', 'Tokens out', 'Began']}>
          {list.items.map((call) => (
            <CallRow key={call.id} call={call} />
          ))}
        </Table>
      </div>
      {list.hasMore && <ShowMoreEntities />}
    </>
  );
}

function CallRow({ call }: { call: CallSummary }): ReactNode {
  const { id, model, agent, owner, inputTokens, outputTokens, startedAt } = call;
  const showsUsage = hasUsage(call);
  return (
    <tr>
      <td className="wide">
        <a href={hrefTo(`calls/${id}`)}>{model}</a> <span className="muted">by {agent ?? owner}</span>
      </td>
      <td className="numeric">{showsUsage && describeCost(call)}</td>
      <td>
        <CallBadge call={call} />
      </td>
      <td className="numeric muted">{showsUsage && formatNumber(inputTokens)}</td>
      <td className="numeric muted">{showsUsage && formatNumber(outputTokens)}</td>
      <td className="numeric muted">
        <time dateTime={startedAt}>{formatTime(startedAt)}</time>
      </td>
    </tr>
  );
}
