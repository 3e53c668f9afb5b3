import { useState, type ReactNode } from 'react';
import { exportEvents, latestPosition, narrate, subjectOf, type HistoryItem } from 'wakeline/browser';
import { client } from '../api/client.js';
import { hrefToEntity, hrefWithParams, setParams } from '../routing/navigation.js';
import { useRoute } from '../routing/route.js';
import { AsyncButton } from '../ui/buttons.js';
import { callerNameOf } from '../ui/caller.js';
import { Callout } from '../ui/callout.js';
import { downloadFile } from '../ui/download.js';
import { EmptyState } from '../ui/empty-state.js';
import { formatCount, formatNumber, formatTime } from '../ui/format.js';
import { PageHead } from '../ui/page-head.js';
import { ShowMore } from '../ui/paging.js';
import { Table } from '../ui/table.js';
import { oneLineSummaryOf, Prose } from '../ui/text.js';
import { showToast } from '../ui/toasts.js';
import { WhenLoaded } from '../ui/when-loaded.js';
import { EventInspector } from './event-inspector.js';
import { AuditFilters, useAuditFilters } from './filters.js';
import { useLatestEvents, type EventFilter } from './use-latest-events.js';

const INITIAL_EVENT_COUNT = 100;
const WHOLE_NUMBER = /^\d+$/;

/**
 * The audit trail: a live, filtered table of the log's events, which can be exported.
 * In the address, `upTo` pauses the table at a position in the log, and `event` opens the event at a position.
 */
export function AuditPage(): ReactNode {
  const { at, upTo = '', event: inspectedPosition } = useRoute().params;
  const filters = useAuditFilters();
  // The past gains no events, so it needs no pause.
  const pausedAt = !at && WHOLE_NUMBER.test(upTo) ? Number(upTo) : undefined;
  const filter = { ...filters, at: at ?? pausedAt };

  return (
    <>
      <PageHead title="Audit">
        {filter.at === undefined && <AsyncButton onPress={pauseUpdates}>Pause updates</AsyncButton>}
        <AsyncButton onPress={() => downloadEvents(filter, 'jsonl')}>Export JSONL</AsyncButton>
        <AsyncButton onPress={() => downloadEvents(filter, 'csv')}>Export CSV</AsyncButton>
      </PageHead>
      <AuditFilters />
      {pausedAt !== undefined && (
        <Callout tone="paused">
          Paused at position {formatNumber(pausedAt)}. Later events are left out, also from exports.{' '}
          <a href={hrefWithParams({ upTo: undefined })}>Follow again</a>
        </Callout>
      )}
      <div className={inspectedPosition ? 'columns' : ''}>
        <div className="card">
          <EventTable key={JSON.stringify(filters)} filter={filter} isFiltered={Object.keys(filters).length > 0} />
        </div>
        {inspectedPosition && <EventInspector key={inspectedPosition} position={Number(inspectedPosition)} />}
      </div>
    </>
  );
}

async function pauseUpdates(): Promise<void> {
  const position = await latestPosition(client);
  setParams({ upTo: String(position) });
}

/** Exports every event that matches, however many of them the page shows. */
async function downloadEvents(filter: EventFilter, format: 'jsonl' | 'csv'): Promise<void> {
  let eventCount = 0;
  async function* chunks(): AsyncGenerator<string> {
    for await (const chunk of exportEvents(client, filter, format)) {
      eventCount += chunk.events;
      yield chunk.text;
    }
  }

  await downloadFile(`events.${format}`, chunks());
  showToast(`Exported ${formatCount(eventCount, 'event')}`);
}

function EventTable({ filter, isFiltered }: { filter: EventFilter; isFiltered: boolean }): ReactNode {
  const [count, setCount] = useState(INITIAL_EVENT_COUNT);
  const query = useLatestEvents(filter, count);
  return (
    <WhenLoaded query={query}>
      {({ items, hasMore }) => {
        if (items.length === 0) return <NoEvents isFiltered={isFiltered} />;
        return (
          <>
            <Table label="Events" columns={['Position', 'Time', 'What happened', 'By']}>
              {items.map((item) => (
                <EventRow key={item.position} item={item} />
              ))}
            </Table>
            {hasMore && <ShowMore shownCount={items.length} onClick={() => setCount(count * 2)} />}
          </>
        );
      }}
    </WhenLoaded>
  );
}

function NoEvents({ isFiltered }: { isFiltered: boolean }): ReactNode {
  if (isFiltered) return <EmptyState>No event matches. An id or a caller must be given whole.</EmptyState>;
  return (
    <EmptyState cliCommand="wakeline exec --id hello -- sleep 600">
      There are no events yet. Every command adds one:
    </EmptyState>
  );
}

function EventRow({ item: { position, event } }: { item: HistoryItem }): ReactNode {
  const inspectedPosition = Number(useRoute().params.event);
  const entity = subjectOf(event);
  const caller = callerNameOf(event);
  return (
    <tr aria-current={position === inspectedPosition}>
      <td className="numeric">
        <a href={hrefWithParams({ event: String(position) })}>{formatNumber(position)}</a>
      </td>
      <td className="numeric muted">{formatTime(event.time)}</td>
      <td className="wide">
        <span className="muted">{entity.kind}</span> <a href={hrefToEntity(entity)}>{entity.id}</a>{' '}
        <Prose>{oneLineSummaryOf(narrate(event))}</Prose>
      </td>
      <td>{caller && <a href={hrefWithParams({ caller: event.authid })}>{caller}</a>}</td>
    </tr>
  );
}
