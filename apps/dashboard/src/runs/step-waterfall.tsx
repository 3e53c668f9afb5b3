import { useMemo, useState, type ReactNode } from 'react';
import { useShownTimeMs } from '../routing/moment.js';
import { hrefTo } from '../routing/navigation.js';
import { EmptyState } from '../ui/empty-state.js';
import { Field } from '../ui/field.js';
import { formatDuration, formatNumber } from '../ui/format.js';
import { Pager } from '../ui/pager.js';
import { WhenLoaded } from '../ui/when-loaded.js';
import { RunBadge } from './run-badge.js';
import { stepProgressOf, type StepProgress } from './step-progress.js';
import { StepRow } from './step-row.js';
import { timeScaleOf } from './time-scale.js';
import { useRun, type LoadedRun } from './use-run.js';

const STEPS_PER_PAGE = 100;
/** A step is `reused` if its result is copied from the run that this run repeats. */
const ROUTINE_STATES = ['succeeded', 'reused', 'skipped', 'not run'];

/**
 * A run's steps as a waterfall chart: a row for each step, with a bar for each attempt and each wait on a shared time
 * axis. A long run is shown a page at a time.
 */
export function StepWaterfall({ record }: { record: LoadedRun }): ReactNode {
  const [wantedStart, setWantedStart] = useState(0);
  const [isFiltered, setFiltered] = useState(false);
  const allSteps = useMemo(() => stepProgressOf(record), [record.run, record.history]);
  if (allSteps.length === 0) return <EmptyState>{describeNoSteps(record)}</EmptyState>;

  const noteworthySteps = allSteps.filter(isNoteworthy);
  const steps = isFiltered ? noteworthySteps : allSteps;
  // The list gets shorter when a filtered step ends, or when an earlier moment is shown.
  const start = wantedStart < steps.length ? wantedStart : 0;
  const filter = (isChecked: boolean): void => {
    setFiltered(isChecked);
    setWantedStart(0);
  };
  return (
    <>
      {(isFiltered || allSteps.length > STEPS_PER_PAGE) && (
        <div className="step-controls">
          <Field
            label={`Only steps that are open, failed or were retried (${formatNumber(noteworthySteps.length)})`}
            type="checkbox"
            checked={isFiltered}
            onChange={({ target }) => filter(target.checked)}
          />
          <Pager start={start} pageSize={STEPS_PER_PAGE} totalCount={steps.length} onMove={setWantedStart} />
        </div>
      )}
      <StepRows record={record} steps={steps.slice(start, start + STEPS_PER_PAGE)} />
    </>
  );
}

function describeNoSteps({ run: { workflow, outcome } }: LoadedRun): string {
  if (workflow) return outcome ? 'It ended with no step.' : 'No step has ended yet.';
  return outcome ? 'It ended with no plan.' : 'It has no plan yet.';
}

function isNoteworthy({ state, attempts }: StepProgress): boolean {
  return attempts.length > 1 || !ROUTINE_STATES.includes(state);
}

/** Only this component follows the clock, so a tick costs the same however many steps the run has. */
function StepRows({ record, steps }: { record: LoadedRun; steps: StepProgress[] }): ReactNode {
  const scale = timeScaleOf(steps, useShownTimeMs());
  return (
    <>
      <div className="step heading" aria-hidden="true">
        <span>Step</span>
        <div className="axis">
          <span>0</span>
          <span>{formatDuration(scale.lengthMs / 2)}</span>
          <span>{formatDuration(scale.lengthMs)}</span>
        </div>
      </div>
      <ol className="steps">
        {steps.map((step) => (
          <StepRow key={step.name} record={record} step={step} scale={scale}>
            {step.wait?.child && <ChildSteps id={step.wait.child} />}
          </StepRow>
        ))}
      </ol>
    </>
  );
}

function ChildSteps({ id }: { id: string }): ReactNode {
  const query = useRun(id);
  return (
    <div className="card child-steps">
      <div className="card-head">
        <a href={hrefTo(`runs/${id}`)}>{id}</a>
        {query.data && <RunBadge run={query.data.run} />}
      </div>
      <WhenLoaded query={query}>{(record) => <StepWaterfall record={record} />}</WhenLoaded>
    </div>
  );
}
