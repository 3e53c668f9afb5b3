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
import { DeleteButton } from '../ui/delete-button.js';
import { downloadFile } from '../ui/download.js';
import { formatTime } from '../ui/format.js';
import { IfPermitted } from '../ui/if-permitted.js';
import { PageHead } from '../ui/page-head.js';
import { PropertyList } from '../ui/property-list.js';
import { CodeBlock, ErrorText } from '../ui/text.js';
import { TimeAgo } from '../ui/time-ago.js';
import { WhenLoaded } from '../ui/when-loaded.js';
import { ApprovalButtons } from './approval-buttons.js';
import { ChildrenCard } from './children-card.js';
import { describeThrottle } from './describe-throttle.js';
import { MemoriesCard, PlanCard, ReflectionCard, UsageCard } from './detail-cards.js';
import { PhaseProgress } from './phase-progress.js';
import { QueuedReason } from './queued-reason.js';
import { canRunAgain, RunAgainButton } from './run-again.js';
import { RunBadge } from './run-badge.js';
import { SignalCard } from './signal-card.js';
import { StepWaterfall } from './step-waterfall.js';
import { contextJsonOf, inputJsonOf, plainQuestionOf, useRun, type LoadedRun } from './use-run.js';
import { WaitsCard } from './waits-card.js';

const WORKFLOW_FILES = ['agent_run_log.yaml', 'execution_trace.yaml'] as const;
const BLUEPRINT_FILES = [...WORKFLOW_FILES, 'reflection_summary.yaml', 'long_term_memory.json'] as const;

/** One run's page: what it waits for, its steps and its results, with buttons to approve it, cancel it or run it again. */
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
        {record?.run.outcome === null && <CancelButton run={record.run} />}
        {record?.run.outcome && <DeleteButton kind="run" />}
      </PageHead>
      <WhenLoaded query={query}>{(loadedRecord) => <RunDetails record={loadedRecord} />}</WhenLoaded>
    </>
  );
}

function CancelButton({ run: { id, unwinding } }: { run: RunSummary }): ReactNode {
  if (unwinding) {
    return (
      <CommandButton
        requires="run.cancel"
        confirmText={`End ${id} at once? Steps that have not been undone yet stay as they are.`}
        noteLabel="Reason"
        onPress={(reason) => client.runs.cancel(id, { reason, force: true })}
      >
        Cancel by force
      </CommandButton>
    );
  }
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
  const { run, waits } = record;
  return (
    <>
      <p className="lead">{run.goal}</p>
      <RunCallouts record={record} />
      <WaitsCard record={record} />
      {run.blueprint && <PhaseProgress record={record} />}
      <Card title="Steps">
        <StepWaterfall record={record} />
      </Card>
      {waits.some(({ kind }) => kind === 'child') && <ChildrenCard runId={run.id} />}
      <div className="columns">
        <div>
          <OutputCard run={run} />
          <SignalCard record={record} />
          <ReflectionCard record={record} />
          <PlanCard record={record} />
          {run.blueprint && <MemoriesCard record={record} />}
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

function OutputCard({ run: { output } }: { run: RunSummary }): ReactNode {
  if (output === null || output === undefined) return null;
  return (
    <Card title="Output">
      <CodeBlock>{typeof output === 'string' ? output : JSON.stringify(output, null, 2)}</CodeBlock>
    </Card>
  );
}

/** Says why the run is not progressing: it waits for a person, has failed, is unwinding, or is queued. */
function RunCallouts({ record }: { record: LoadedRun }): ReactNode {
  const { run } = record;
  const { error, state, unwinding, declinedBy, updatedAt } = run;
  const question = plainQuestionOf(record);
  const askedAt = record.history.findLast(({ event }) => event.type === 'wakeline.run.asked.v1')?.event.time;
  return (
    <>
      {question && (
        <Callout tone="attention">
          <strong>{question.step}</strong> waits for a person: <ErrorText>{question.message}</ErrorText>
          <div className="detail">
            Asked <TimeAgo time={askedAt ?? updatedAt} />
          </div>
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
      {unwinding && (
        <Callout tone="pending">
          It will end as {unwinding}, once its children are cancelled and its steps are undone.
        </Callout>
      )}
      {state === 'queued' && (
        <Callout tone={declinedBy ? 'attention' : 'pending'}>
          <QueuedReason run={run} />
        </Callout>
      )}
    </>
  );
}

function AboutCard({ record }: { record: LoadedRun }): ReactNode {
  const { id, agent, blueprint, pool, worker, from, rcId, startedAt, startedBy, outcome } = record.run;
  const { schedule, scheduledAt, workflow, parent, throttle } = record.run;
  const isPast = useIsPast();
  const contextJson = contextJsonOf(record);
  const inputJson = inputJsonOf(record);
  const needsCliToRunAgain = outcome !== null && !canRunAgain(record);

  const properties = {
    Agent: <a href={hrefTo(`agents/${agent}`)}>{agent}</a>,
    Blueprint: blueprint && (
      <a href={hrefTo('runs', { blueprint: blueprint.id })}>{`${blueprint.id}, version ${blueprint.version}`}</a>
    ),
    Workflow: workflow && <a href={hrefTo('runs', { workflow })}>{workflow}</a>,
    Parent: parent && (
      <>
        <a href={hrefTo(`runs/${parent.run}`)}>{parent.run}</a>, at {parent.step}
      </>
    ),
    Input: inputJson && <CodeBlock>{inputJson}</CodeBlock>,
    Context: contextJson !== '{}' && <CodeBlock>{contextJson}</CodeBlock>,
    Pool: pool,
    Throttle: throttle && describeThrottle(throttle),
    Worker: worker,
    'Rerun of': from && <a href={hrefTo(`runs/${from.run}`)}>{from.run}</a>,
    'To run again': needsCliToRunAgain && <code>wakeline run FILE{outcome !== 'succeeded' && ` --from ${id}`}</code>,
    // `rcId` names the release or change that the run is part of. By default it is only the run's own id.
    Release: rcId !== id && rcId,
    Schedule: schedule && <a href={hrefTo(`schedules/${schedule}`)}>{schedule}</a>,
    'Scheduled for': scheduledAt && <time dateTime={scheduledAt}>{formatTime(scheduledAt)}</time>,
    Started: formatTime(startedAt) + describeCaller({ authid: startedBy }),
    Files: !isPast && <FileButtons run={record.run} />,
  };
  return (
    <Card title="About">
      <PropertyList properties={properties} />
    </Card>
  );
}

function FileButtons({ run: { id, workflow } }: { run: RunSummary }): ReactNode {
  const fileNames = workflow ? WORKFLOW_FILES : BLUEPRINT_FILES;
  const download = async (fileName: (typeof BLUEPRINT_FILES)[number]): Promise<void> => {
    const files = await client.runFiles(id);
    await downloadFile(fileName, [files[fileName]]);
  };
  return (
    <div className="actions">
      {fileNames.map((fileName) => (
        <AsyncButton key={fileName} onPress={() => download(fileName)}>
          {fileName}
        </AsyncButton>
      ))}
    </div>
  );
}
