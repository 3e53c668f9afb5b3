import { useState, type ReactNode } from 'react';
import { useShownTimeMs } from '../routing/moment.js';
import { EmptyState } from '../ui/empty-state.js';
import { formatCount, formatDuration } from '../ui/format.js';
import { Paged } from '../ui/paging.js';
import { CollapsibleText } from '../ui/text.js';
import { ToneIcon, toneOf } from '../ui/tone.js';
import { LabelledTexts } from './labelled-texts.js';
import { RunAgainButton } from './run-again.js';
import { stepProgressOf, type StepProgress, type WaterfallBar } from './step-progress.js';
import type { LoadedRun } from './use-run.js';

const INITIAL_STEP_COUNT = 100;
const INITIAL_FAILURE_COUNT = 5;
/** A step is `reused` if its result is copied from the run that this run repeats. */
const ROUTINE_STATES = ['succeeded', 'reused', 'not run'];

/** The stretch of time that the full width of a row stands for. */
interface TimeScale {
  startMs: number;
  lengthMs: number;
}

interface StepProps {
  record: LoadedRun;
  step: StepProgress;
}

/** A run's steps as a waterfall chart: a row for each step, with a bar for each attempt on a shared time axis. */
export function StepWaterfall({ record }: { record: LoadedRun }): ReactNode {
  const shownTimeMs = useShownTimeMs();
  const [isShowingAll, setShowingAll] = useState(false);

  const steps = stepProgressOf(record, shownTimeMs);
  if (steps.length === 0) {
    return <EmptyState>{record.run.outcome ? 'It ended with no plan.' : 'It has no plan yet.'}</EmptyState>;
  }

  const scale = timeScaleOf(steps);
  const shownSteps = isShowingAll
    ? steps
    : steps.filter((step, index) => index < INITIAL_STEP_COUNT || isNoteworthy(step));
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
        {shownSteps.map((step) => (
          <StepRow key={step.name} record={record} step={step} scale={scale} />
        ))}
      </ol>
      {shownSteps.length < steps.length && (
        <button className="more" onClick={() => setShowingAll(true)}>
          Show all {formatCount(steps.length, 'step')}
        </button>
      )}
    </>
  );
}

/** A step that was retried, has failed or is under way is shown however long the plan is. */
function isNoteworthy({ state, attempts }: StepProgress): boolean {
  return attempts.length > 1 || !ROUTINE_STATES.includes(state);
}

function timeScaleOf(steps: StepProgress[]): TimeScale {
  const bars = steps.flatMap((step) => step.bars);
  const startMs = bars.reduce((earliestMs, { fromMs }) => Math.min(earliestMs, fromMs), Infinity);
  // The length is at least 1, because positions are divided by it.
  const lengthMs = bars.reduce((longestMs, { toMs }) => Math.max(longestMs, toMs - startMs), 1);
  return { startMs, lengthMs };
}

/** The row opens to the step's skill, and the input and output of its last attempt. */
function StepRow({ record, step, scale }: StepProps & { scale: TimeScale }): ReactNode {
  const { name, skill, reason, state, attempts, bars } = step;
  const { run } = record;
  const { input, output } = attempts.at(-1) ?? {};
  const totalMs = attempts.reduce((sum, { durationMs }) => sum + durationMs, 0);
  const canRunAgainFromHere = run.outcome !== 'succeeded' && state !== 'not run';
  return (
    <li>
      <details>
        <summary className="step">
          <span>
            <ToneIcon tone={toneOf(state)} /> <strong>{name}</strong> <small>{state}</small>
          </span>
          <span className="lane">
            {bars.map((bar, index) => (
              <Bar key={index} bar={bar} scale={scale} />
            ))}
          </span>
          <small className="numeric">
            {attempts.length > 1 && `${attempts.length}× · `}
            {attempts.length > 0 && formatDuration(totalMs)}
          </small>
        </summary>
        <div className="step-details">
          <p>
            Skill <strong>{skill}</strong>. {reason}
          </p>
          <LabelledTexts runId={run.id} texts={{ Input: input, Output: output }} />
          {canRunAgainFromHere && <RunAgainButton record={record} step={name} />}
        </div>
      </details>
      <StepFailures record={record} step={step} />
    </li>
  );
}

function Bar({ bar: { fromMs, toMs, tone, label }, scale }: { bar: WaterfallBar; scale: TimeScale }): ReactNode {
  const leftPercent = (100 * (fromMs - scale.startMs)) / scale.lengthMs;
  const widthPercent = (100 * (toMs - fromMs)) / scale.lengthMs;
  // A bar is at least 3px wide, so it starts at least that far from the right edge.
  const style = { left: `min(${leftPercent}%, 100% - 3px)`, width: `${widthPercent}%` };
  return <i className={tone} title={`${label}: ${formatDuration(toMs - fromMs)}`} style={style} />;
}

/** The error of each of the step's failed attempts, newest first. */
function StepFailures({ record: { run }, step }: StepProps): ReactNode {
  const failedAttempts = step.attempts.filter(({ error }) => error).reverse();
  if (failedAttempts.length === 0) {
    // A step that a person rejected has no failed attempt, so its error is only on the run.
    if (run.error?.step !== step.name) return null;
    return (
      <div className="failure-of-step">
        <CollapsibleText>{run.error.message}</CollapsibleText>
      </div>
    );
  }
  return (
    <Paged items={failedAttempts} initialCount={INITIAL_FAILURE_COUNT}>
      {(shownAttempts) =>
        shownAttempts.map(({ attempt, at, error, backoffMs, output }) => (
          <div key={`${attempt} ${at}`} className="failure-of-step">
            <span className="numeric">Attempt {attempt}: </span>
            <div>
              <CollapsibleText>{error?.message ?? ''}</CollapsibleText>
              {backoffMs ? <small> (again after {formatDuration(backoffMs)})</small> : null}
              <LabelledTexts runId={run.id} texts={{ Output: output }} />
            </div>
          </div>
        ))
      }
    </Paged>
  );
}
