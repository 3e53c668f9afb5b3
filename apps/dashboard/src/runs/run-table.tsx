import type { ReactNode } from 'react';
import type { RunSummary } from 'wakeline/browser';
import { useShownTimeMs } from '../routing/moment.js';
import { hrefTo } from '../routing/navigation.js';
import { formatDuration, formatNumber } from '../ui/format.js';
import { ShowMoreEntities } from '../ui/paging.js';
import { Table } from '../ui/table.js';
import { oneLineSummaryOf, Prose } from '../ui/text.js';
import { TimeAgo } from '../ui/time-ago.js';
import { RunBadge } from './run-badge.js';
import { describeWait } from './waits.js';

interface RunTableProps {
  /** The table's accessible name. */
  label: string;
  runs: RunSummary[];
  hasMore: boolean;
}

/** A table of the runs that `useEntityList` has read. */
export function RunTable({ label, runs, hasMore }: RunTableProps): ReactNode {
  const shownTimeMs = useShownTimeMs();
  return (
    <>
      <Table label={label} columns={['Run', 'State', 'Steps', 'Agent', 'Started', 'Took']}>
        {runs.map((run) => (
          <RunRow key={run.id} run={run} nowMs={shownTimeMs} />
        ))}
      </Table>
      {hasMore && <ShowMoreEntities />}
    </>
  );
}

function RunRow({ run, nowMs }: { run: RunSummary; nowMs: number }): ReactNode {
  const { id, workflow, agent, startedAt, endedAt } = run;
  const endMs = endedAt ? Date.parse(endedAt) : nowMs;
  return (
    <tr>
      <td className="wide">
        <a href={hrefTo(`runs/${id}`)}>{id}</a>
        {workflow && <small> workflow {workflow}</small>}
        <div className="detail">
          <Prose>{oneLineSummaryOf(detailOf(run))}</Prose>
        </div>
      </td>
      <td>
        <RunBadge run={run} />
      </td>
      <td className="numeric">{describeSteps(run)}</td>
      <td>{agent}</td>
      <td className="numeric">
        <TimeAgo time={startedAt} />
      </td>
      <td className="numeric">{formatDuration(endMs - Date.parse(startedAt))}</td>
    </tr>
  );
}

function detailOf({ error, question, declinedBy, waits: [oldestWait], goal }: RunSummary): string {
  if (error) return error.message;
  if (declinedBy) return 'No worker can run it';
  if (question) return question.message;
  return oldestWait ? `Waits for ${describeWait(oldestWait)}` : goal;
}

/** A workflow has no plan, so the number of its steps is not known beforehand. */
function describeSteps({ workflow, phase, stepsDone, stepCount }: RunSummary): string {
  if (workflow) return formatNumber(stepsDone);
  return stepCount === null ? phase : `${stepsDone} of ${stepCount}`;
}
