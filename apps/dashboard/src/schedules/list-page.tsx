import type { ReactNode } from 'react';
import type { ScheduleSummary } from 'wakeline/browser';
import { useEntityList, type PartialList } from '../api/use-entity-list.js';
import { hrefTo } from '../routing/navigation.js';
import { RunTabs } from '../runs/tabs.js';
import { Badge } from '../ui/badge.js';
import { EmptyState } from '../ui/empty-state.js';
import { formatTime } from '../ui/format.js';
import { IfPermitted } from '../ui/if-permitted.js';
import { PageHead } from '../ui/page-head.js';
import { ShowMoreEntities } from '../ui/paging.js';
import { Table } from '../ui/table.js';
import { TimeAgo } from '../ui/time-ago.js';
import { WhenLoaded } from '../ui/when-loaded.js';
import { describeTiming } from './describe.js';
import { OutcomeBadge } from './outcome-badge.js';

const CREATE_COMMAND = 'wakeline schedule set nightly --cron "0 2 * * *" --blueprint ID';

/** A table of schedules, the newest first. */
export function ScheduleListPage(): ReactNode {
  const query = useEntityList<ScheduleSummary>('schedule');
  return (
    <>
      <PageHead title="Schedules" afterTitle={<RunTabs />}>
        <IfPermitted requires="schedule.set">
          <a className="button" href={hrefTo('schedules', { view: 'new' })}>
            New schedule
          </a>
        </IfPermitted>
      </PageHead>
      <div className="card">
        <WhenLoaded query={query}>{(list) => <ScheduleTable list={list} />}</WhenLoaded>
      </div>
    </>
  );
}

function ScheduleTable({ list: { items, hasMore } }: { list: PartialList<ScheduleSummary> }): ReactNode {
  if (items.length === 0) {
    return (
      <EmptyState cliCommand={CREATE_COMMAND}>
        There are no schedules yet. A schedule starts runs of a blueprint or a workflow at set times:
      </EmptyState>
    );
  }
  return (
    <>
      <Table label="Schedules" columns={['Schedule', 'State', 'Next, your time', 'Last firing']}>
        {items.map((schedule) => (
          <ScheduleRow key={schedule.id} schedule={schedule} />
        ))}
      </Table>
      {hasMore && <ShowMoreEntities />}
    </>
  );
}

function ScheduleRow({ schedule }: { schedule: ScheduleSummary }): ReactNode {
  const { id, state, nextAt, lastFiring } = schedule;
  return (
    <tr>
      <td className="wide">
        <a href={hrefTo(`schedules/${id}`)}>{id}</a>
        <div className="detail">{describeTiming(schedule)}</div>
      </td>
      <td>
        <Badge state={state} />
      </td>
      <td className="numeric">{nextAt && <time dateTime={nextAt}>{formatTime(nextAt)}</time>}</td>
      <td className="numeric">
        {lastFiring ? (
          <>
            <OutcomeBadge outcome={lastFiring.outcome} /> <TimeAgo time={lastFiring.time} />
          </>
        ) : (
          <span className="muted">None yet</span>
        )}
      </td>
    </tr>
  );
}
