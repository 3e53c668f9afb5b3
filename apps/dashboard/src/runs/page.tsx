import type { ReactNode } from 'react';
import type { RunSummary } from 'wakeline/browser';
import { client } from '../api/client.js';
import { HistoryCard } from '../audit/entity-cards.js';
import { useIsPast } from '../routing/moment.js';
import { hrefTo } from '../routing/navigation.js';
import { AsyncButton, CommandButton } from '../ui/buttons.js';
import { describeCaller } from '../ui/caller.js';
import { Callout } from '../ui/callout.js';
import { Card } from '../ui/card.js';
import { downloadFile } from '../ui/download.js';
import { formatTime } from '../ui/format.js';
import { IfPermitted } from '../ui/if-permitted.js';
import { PageHead } from '../ui/page-head.js';
import { PropertyList } from '../ui/property-list.js';
import { CodeBlock, ErrorText } from '../ui/text.js';
import { WhenLoaded } from '../ui/when-loaded.js';
import { ApprovalButtons } from './approval-buttons.js';
import { MemoriesCard, PlanCard, ReflectionCard, UsageCard } from './detail-cards.js';
import { PhaseProgress } from './phase-progress.js';
import { QueuedReason } from './queued-reason.js';
import { canRunAgain, RunAgainButton } from './run-again.js';
import { RunBadge } from './run-badge.js';
import { StepWaterfall } from './step-waterfall.js';
import { contextJsonOf, useRun, type LoadedRun } from './use-run.js';

const DOWNLOADABLE_FILES = [
  'agent_run_log.yaml',
  'execution_trace.yaml',
  'reflection_summary.yaml',
  'long_term_memory.json',
] as const;

/** One run's page: its phases, its steps and its results, with buttons to approve it, cancel it or run it again. */
export function RunPage({ id }: { id: string }): ReactNode {
  const query = useRun(id);
  const record = query.data;
  return (
    <>
      <PageHead title={id} parent={{ name: 'Runs', path: 'runs' }} afterTitle={record && <RunBadge run={record.run} />}>
        {record && <RunAgainButton record={record} />}
        {record?.run.outcome && (
          <IfPermitted requires="run.start">
            <a className="button" href={hrefTo('runs', { view: 'new', like: id })}>
              Run again with changes
            </a>
          </IfPermitted>
        )}
        {record?.run.outcome === null && <CancelButton id={id} />}
      </PageHead>
      <WhenLoaded query={query}>{(loadedRecord) => <RunDetails record={loadedRecord} />}</WhenLoaded>
    </>
  );
}

function CancelButton({ id }: { id: string }): ReactNode {
  return (
    <CommandButton
      requires="run.cancel"
      confirmText={`Cancel ${id}? A step that is running is ended.`}
      noteLabel="Reason"
      onPress={(reason) => client.runs.cancel(id, { reason })}
    >
      Cancel the run
    </CommandButton>
  );
}

function RunDetails({ record }: { record: LoadedRun }): ReactNode {
  const { run } = record;
  return (
    <>
      <p className="lead">{run.goal}</p>
      <RunCallouts run={run} />
      <PhaseProgress record={record} />
      <Card title="Steps">
        <StepWaterfall record={record} />
      </Card>
      <div className="columns">
        <div>
          <ReflectionCard record={record} />
          <PlanCard record={record} />
          <MemoriesCard record={record} />
          <UsageCard record={record} />
        </div>
        <div>
          <AboutCard record={record} />
          <HistoryCard kind="run" id={run.id} />
        </div>
      </div>
    </>
  );
}

/** Says why the run is not progressing: it waits for a person, has failed, or is queued. */
function RunCallouts({ run }: { run: RunSummary }): ReactNode {
  const { question, error, state } = run;
  return (
    <>
      {question && (
        <Callout tone="attention">
          <strong>{question.step}</strong> waits for a person: <ErrorText>{question.message}</ErrorText>
          <div className="actions">
            <ApprovalButtons run={run} hasNoteButton />
          </div>
        </Callout>
      )}
      {error && (
        <Callout tone="bad">
          <strong>
            While {error.phase}
            {error.step && `, at ${error.step}`}:
          </strong>{' '}
          <ErrorText>{error.message}</ErrorText>
        </Callout>
      )}
      {state === 'queued' && (
        <Callout tone="pending">
          <QueuedReason run={run} />
        </Callout>
      )}
    </>
  );
}

function AboutCard({ record }: { record: LoadedRun }): ReactNode {
  const { id, agent, blueprint, pool, worker, from, rcId, startedAt, startedBy, outcome } = record.run;
  const { schedule, scheduledAt } = record.run;
  const isPast = useIsPast();
  const contextJson = contextJsonOf(record);
  const needsCliToRunAgain = outcome !== null && !canRunAgain(record);

  const properties = {
    Agent: <a href={hrefTo(`agents/${agent}`)}>{agent}</a>,
    Blueprint: (
      <a href={hrefTo('runs', { blueprint: blueprint.id })}>{`${blueprint.id}, version ${blueprint.version}`}</a>
    ),
    Context: contextJson !== '{}' && <CodeBlock>{contextJson}</CodeBlock>,
    Pool: pool,
    Worker: worker,
    'Rerun of': from && <a href={hrefTo(`runs/${from.run}`)}>{from.run}</a>,
    'To run again': needsCliToRunAgain && <code>wakeline run FILE{outcome !== 'succeeded' && ` --from ${id}`}</code>,
    // `rcId` names the release or change that the run is part of. By default it is only the run's own id.
    Release: rcId !== id && rcId,
    Schedule: schedule && <a href={hrefTo(`schedules/${schedule}`)}>{schedule}</a>,
    'Scheduled for': scheduledAt && <time dateTime={scheduledAt}>{formatTime(scheduledAt)}</time>,
    Started: formatTime(startedAt) + describeCaller({ authid: startedBy }),
    Files: !isPast && <FileButtons runId={id} />,
  };
  return (
    <Card title="About">
      <PropertyList properties={properties} />
    </Card>
  );
}

function FileButtons({ runId }: { runId: string }): ReactNode {
  const download = async (fileName: (typeof DOWNLOADABLE_FILES)[number]): Promise<void> => {
    const files = await client.runFiles(runId);
    await downloadFile(fileName, [files[fileName]]);
  };
  return (
    <div className="actions">
      {DOWNLOADABLE_FILES.map((fileName) => (
        <AsyncButton key={fileName} onPress={() => download(fileName)}>
          {fileName}
        </AsyncButton>
      ))}
    </div>
  );
}
