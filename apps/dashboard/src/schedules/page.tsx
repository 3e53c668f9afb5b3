import type { ReactNode } from 'react';
import { durationTextOf, type ScheduleSummary } from 'wakeline/browser';
import { isNotFound } from '../api/errors.js';
import { HistoryCard } from '../audit/entity-cards.js';
import { hrefTo } from '../routing/navigation.js';
import { describeThrottle } from '../runs/describe-throttle.js';
import { Badge } from '../ui/badge.js';
import { callerNameOf } from '../ui/caller.js';
import { Callout } from '../ui/callout.js';
import { Card } from '../ui/card.js';
import { formatNumber, formatTime } from '../ui/format.js';
import { PageHead } from '../ui/page-head.js';
import { PropertyList } from '../ui/property-list.js';
import { CodeBlock, ErrorText } from '../ui/text.js';
import { WhenLoaded } from '../ui/when-loaded.js';
import { ScheduleButtons } from './buttons.js';
import { describeTiming, OVERLAP_LABELS } from './describe.js';
import { FiringsCard } from './firings-card.js';
import { contextJsonOf, inputJsonOf } from './form-values.js';
import { RunsCard } from './runs-card.js';
import { TimesCard } from './times-card.js';
import { useSchedule } from './use-schedule.js';

/** One schedule's page: its settings, its coming times, and what became of its firings. */
export function SchedulePage({ id }: { id: string }): ReactNode {
  const query = useSchedule(id);
  const schedule = query.data;
  return (
    <>
      <PageHead
        title={id}
        parent={{ name: 'Schedules', path: 'schedules' }}
        afterTitle={schedule && <Badge state={schedule.state} />}
      >
        {schedule && <ScheduleButtons schedule={schedule} />}
      </PageHead>
      <WhenLoaded query={query}>{(loaded) => <ScheduleDetails schedule={loaded} />}</WhenLoaded>
      {/* A deleted schedule's runs and events stay, and they link to this page. */}
      {(schedule !== undefined || isNotFound(query.error)) && (
        <>
          <RunsCard scheduleId={id} />
          <HistoryCard kind="schedule" id={id} />
        </>
      )}
    </>
  );
}

function ScheduleDetails({ schedule }: { schedule: ScheduleSummary }): ReactNode {
  return (
    <>
      <p className="lead">{describeTiming(schedule)}</p>
      <ScheduleCallouts schedule={schedule} />
      <div className="columns">
        <div>
          <TimesCard schedule={schedule} />
          <FiringsCard schedule={schedule} />
        </div>
        <SettingsCard schedule={schedule} />
      </div>
    </>
  );
}

/** Says why the schedule starts no runs: it is paused, or its last firing failed or was missed. */
function ScheduleCallouts({ schedule: { state, pauseReason, lastFiring } }: { schedule: ScheduleSummary }): ReactNode {
  return (
    <>
      {state === 'paused' && (
        <Callout tone="paused">
          <strong>Paused{pauseReason ? ':' : '.'}</strong> <span className="text">{pauseReason}</span>
        </Callout>
      )}
      {lastFiring?.outcome === 'failed' && (
        <Callout tone="bad">
          <strong>The firing for {formatTime(lastFiring.time)} could not start its run:</strong>{' '}
          <ErrorText>{lastFiring.error ?? ''}</ErrorText>
        </Callout>
      )}
      {lastFiring?.outcome === 'missed' && (
        <Callout tone="bad">
          <strong>The firing for {formatTime(lastFiring.time)} was missed.</strong> It was too late to catch up.
        </Callout>
      )}
    </>
  );
}

function SettingsCard({ schedule }: { schedule: ScheduleSummary }): ReactNode {
  const { cron, timezone, overlap, catchUpMs, start, setBy } = schedule;
  const { blueprint, version, workflow, throttle, goal, agent, pool, rcId, persistent, budget = {} } = start;
  const contextJson = contextJsonOf(start);
  const inputJson = inputJsonOf(start);
  const limits = Object.entries(budget).map(
    ([measure, limit = 0]) => `${formatNumber(limit)} ${measure === 'timeMs' ? 'ms' : measure}`,
  );

  const properties = {
    Cron: cron && <code>{cron}</code>,
    'Time zone': timezone,
    'On overlap': OVERLAP_LABELS[overlap],
    'Catches up': catchUpMs > 0 ? `Up to ${durationTextOf(catchUpMs)} late` : 'Never',
    Blueprint: blueprint && (
      <a
        href={hrefTo('runs', { blueprint })}
      >{`${blueprint}, ${version ? `version ${version}` : 'current version'}`}</a>
    ),
    Workflow: workflow && <a href={hrefTo('runs', { workflow })}>{workflow}</a>,
    Input: inputJson && <CodeBlock>{inputJson}</CodeBlock>,
    Goal: goal && <span className="text">{goal}</span>,
    Context: contextJson && <CodeBlock>{contextJson}</CodeBlock>,
    Agent: agent,
    Pool: pool ?? 'default',
    Throttle: throttle && describeThrottle(throttle),
    Release: rcId,
    Budget: limits.join(', '),
    Memory: persistent && "Kept for the agent's next run",
    'Set by': callerNameOf({ authid: setBy }),
  };
  return (
    <Card title="Settings">
      <PropertyList properties={properties} />
    </Card>
  );
}
