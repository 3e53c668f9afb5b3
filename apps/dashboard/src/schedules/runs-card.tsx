import type { ReactNode } from 'react';
import type { RunSummary } from 'wakeline/browser';
import { useEntityList, type PartialList } from '../api/use-entity-list.js';
import { hrefTo } from '../routing/navigation.js';
import { RunBadge } from '../runs/run-badge.js';
import { Card } from '../ui/card.js';
import { EmptyState } from '../ui/empty-state.js';
import { formatDuration, formatTime } from '../ui/format.js';
import { ShowMoreEntities } from '../ui/paging.js';
import { Table } from '../ui/table.js';
import { oneLineSummaryOf, Prose } from '../ui/text.js';
import { WhenLoaded } from '../ui/when-loaded.js';

/** The runs that a schedule has started, the newest first. */
export function RunsCard({ scheduleId }: { scheduleId: string }): ReactNode {
  const query = useEntityList<RunSummary>('run', { schedule: scheduleId });
  return (
    <Card title="Runs">
      <WhenLoaded query={query}>{(list) => <RunTable list={list} />}</WhenLoaded>
    </Card>
  );
}

function RunTable({ list: { items, hasMore } }: { list: PartialList<RunSummary> }): ReactNode {
  if (items.length === 0) return <EmptyState>It has started no run.</EmptyState>;
  return (
    <>
      <Table label="The schedule's runs" columns={['Run', 'State', 'Scheduled for', 'Took']}>
        {items.map((run) => (
          <RunRow key={run.id} run={run} />
        ))}
      </Table>
      {hasMore && <ShowMoreEntities />}
    </>
  );
}

function RunRow({ run }: { run: RunSummary }): ReactNode {
  const { id, error, scheduledAt, startedAt, endedAt } = run;
  return (
    <tr>
      <td className="wide">
        <a href={hrefTo(`runs/${id}`)}>{id}</a>
        {error && (
          <div className="detail">
            <Prose>{oneLineSummaryOf(error.message)}</Prose>
          </div>
        )}
      </td>
      <td>
        <RunBadge run={run} />
      </td>
      <td className="numeric">{scheduledAt && formatTime(scheduledAt)}</td>
      <td className="numeric">{endedAt && formatDuration(Date.parse(endedAt) - Date.parse(startedAt))}</td>
    </tr>
  );
}
