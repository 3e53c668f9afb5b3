import { useState, type ReactNode } from 'react';
import { formatDuration, formatTime } from '../ui/format.js';
import { Paged } from '../ui/paging.js';
import { CollapsibleText } from '../ui/text.js';
import { ToneIcon, toneOf } from '../ui/tone.js';
import { LabelledTexts } from './labelled-texts.js';
import { isProxied, readableResponseOf } from './proxied-step.js';
import { RunAgainButton } from './run-again.js';
import type { StepProgress, WaterfallBar } from './step-progress.js';
import type { TimeScale } from './time-scale.js';
import type { LoadedRun } from './use-run.js';
import { describeWait } from './waits.js';

const INITIAL_FAILURE_COUNT = 5;

interface StepProps {
  record: LoadedRun;
  step: StepProgress;
}

interface StepRowProps extends StepProps {
  scale: TimeScale;
  /** The steps of the step's child. They are rendered, and so loaded, only while the row is open. */
  children: ReactNode;
}

/** A row of the waterfall. It opens to the step's details. */
export function StepRow({ record, step, scale, children }: StepRowProps): ReactNode {
  const [isOpen, setOpen] = useState(false);
  const { name, state, attempts, wait, bars } = step;
  const totalMs = bars.reduce((sum, bar) => sum + lengthMsOf(bar, scale), 0);
  return (
    <li>
      <details onToggle={({ currentTarget }) => setOpen(currentTarget.open)}>
        <summary className="step">
          <span>
            <ToneIcon tone={toneOf(state)} /> <strong>{name}</strong> <small>{state}</small>{' '}
            {wait?.step === name && <span className="tag">{wait.kind}</span>}
            {isProxied(attempts[0]) && <span className="tag">model call</span>}
          </span>
          <span className="lane">
            {bars.map((bar, index) => (
              <Bar key={index} bar={bar} scale={scale} />
            ))}
          </span>
          <small className="numeric">
            {attempts.length > 1 && `${attempts.length}× · `}
            {bars.length > 0 && formatDuration(totalMs)}
          </small>
        </summary>
        <div className="step-details">
          <StepDetails record={record} step={step} />
          {isOpen && children}
        </div>
      </details>
      <StepFailures record={record} step={step} />
    </li>
  );
}

function lengthMsOf({ fromMs, toMs }: WaterfallBar, { nowMs }: TimeScale): number {
  return Math.max(0, (toMs ?? nowMs) - fromMs);
}

function Bar({ bar, scale }: { bar: WaterfallBar; scale: TimeScale }): ReactNode {
  const lengthMs = lengthMsOf(bar, scale);
  const leftPercent = (100 * (bar.fromMs - scale.startMs)) / scale.lengthMs;
  const widthPercent = (100 * lengthMs) / scale.lengthMs;
  // A bar is at least 3px wide, so it starts at least that far from the right edge.
  const style = { left: `min(${leftPercent}%, 100% - 3px)`, width: `${widthPercent}%` };
  return <i className={bar.tone} title={`${bar.label}: ${formatDuration(lengthMs)}`} style={style} />;
}

/** The step's skill and times, which a screen reader can't get from the bars, and its last input and output. */
function StepDetails({ record, step: { name, planned, state, attempts, wait } }: StepProps): ReactNode {
  const { run } = record;
  const lastAttempt = attempts.at(-1);
  const result = wait?.end?.result;
  const output = lastAttempt ? lastAttempt.output : result?.value;
  const texts = {
    Question: wait?.question,
    Note: result?.note,
    Input: lastAttempt?.input ?? wait?.input,
    Output: isProxied(lastAttempt) ? readableResponseOf(output) : output,
  };
  const canRunAgainFromHere = planned && run.outcome !== 'succeeded' && state !== 'not run';
  return (
    <>
      {planned && (
        <p>
          Skill <strong>{planned.skill}</strong>. {planned.reason}
        </p>
      )}
      {wait && (
        <p>
          It began to wait for {describeWait(wait)} at {formatTime(wait.since)}.
        </p>
      )}
      {lastAttempt && <p>Its last attempt began at {formatTime(lastAttempt.startedAt)}.</p>}
      <LabelledTexts runId={run.id} texts={texts} />
      {canRunAgainFromHere && <RunAgainButton record={record} step={name} />}
    </>
  );
}

/** The error of each of the step's failed attempts, newest first. */
function StepFailures({ record: { run }, step }: StepProps): ReactNode {
  const failedAttempts = step.attempts.filter(({ error }) => error).reverse();
  if (failedAttempts.length === 0) {
    // A step that was rejected or has timed out has no failed attempt, so its error is on its wait or on the run.
    const error = step.wait?.end?.result?.error ?? (run.error?.step === step.name && run.error);
    if (!error) return null;
    return (
      <div className="failure-of-step">
        <CollapsibleText>{error.message}</CollapsibleText>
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
