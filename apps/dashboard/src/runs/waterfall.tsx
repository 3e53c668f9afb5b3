import { useState, type ReactNode } from 'react';
import type { TraceEntry } from 'wakeline/browser';
import { useNowMs } from '../live/route.js';
import { Icon, toneOf, type Tone } from '../ui/badge.js';
import { counted, duration } from '../ui/format.js';
import { Paged } from '../ui/paging.js';
import { Empty } from '../ui/parts.js';
import { ErrorText } from '../ui/text.js';
import { RunAgain } from './again.js';
import { Contents } from './content.js';
import { attemptsOf, named, type RunRecord } from './record.js';

const FIRST_STEPS = 100;
const FIRST_FAILURES = 5;

interface Bar {
  fromMs: number;
  toMs: number;
  tone: Tone;
  label: string;
}

interface Step {
  step: string;
  skill: string;
  reason: string;
  state: string;
  attempts: TraceEntry[];
  bars: Bar[];
}

function stepsOf(record: RunRecord, nowMs: number): Step[] {
  const { run } = record;
  const endMs = run.endedAt ? Date.parse(run.endedAt) : nowMs;
  const plan = named(record, 'planned').at(-1)?.decisions ?? [];
  const steps = new Map(
    plan.map((one): [string, Step] => [one.step, { ...one, state: 'not run', attempts: [], bars: [] }]),
  );
  for (const attempt of attemptsOf(record)) {
    const { status, startedAt, durationMs } = attempt;
    const [step, fromMs] = [steps.get(attempt.step), Date.parse(startedAt)];
    if (!step) continue;
    step.state = status;
    step.attempts.push(attempt);
    // One that is reused has the times of another run.
    if (status !== 'reused')
      step.bars.push({
        fromMs,
        toMs: fromMs + durationMs,
        tone: toneOf(status),
        label: `Attempt ${attempt.attempt} ${status}`,
      });
  }
  const answers = [...named(record, 'approved'), ...named(record, 'rejected')].sort((a, b) => a.atMs - b.atMs);
  for (const [nth, { step, atMs }] of named(record, 'asked').entries())
    steps
      .get(step)
      ?.bars.push({ fromMs: atMs, toMs: answers[nth]?.atMs ?? endMs, tone: 'ask', label: 'Waiting for a person' });
  const current = run.phase === 'executing' && steps.get(run.step ?? '');
  if (current) current.state = run.question ? 'asking' : run.state;
  if (current && run.attempt)
    current.bars.push({ fromMs: Date.parse(run.attempt.startedAt), toMs: endMs, tone: 'live', label: 'Running' });
  const failed = steps.get(run.error?.step ?? '');
  if (failed) failed.state = run.outcome === 'cancelled' ? run.outcome : 'failed';
  return [...steps.values()];
}

export function Waterfall({ record }: { record: RunRecord }): ReactNode {
  const steps = stepsOf(record, useNowMs());
  const [all, setAll] = useState(false);
  if (steps.length === 0) return <Empty>{record.run.outcome ? 'It ended with no plan.' : 'It has no plan yet.'}</Empty>;
  const bars = steps.flatMap((step) => step.bars);
  const startMs = bars.reduce((least, { fromMs }) => Math.min(least, fromMs), Infinity);
  const spanMs = bars.reduce((most, { toMs }) => Math.max(most, toMs - startMs), 1);
  // Of a long plan, the steps that tell something are never left out.
  const shown = steps.filter(({ state, attempts }, at) => {
    return all || at < FIRST_STEPS || attempts.length > 1 || !['succeeded', 'reused', 'not run'].includes(state);
  });
  return (
    <>
      <div className="step heading" aria-hidden="true">
        <span>Step</span>
        <div className="axis">
          <span>0</span>
          <span>{duration(spanMs / 2)}</span>
          <span>{duration(spanMs)}</span>
        </div>
      </div>
      <ol className="steps">
        {shown.map((step) => (
          <StepRow key={step.step} {...{ record, step, startMs, spanMs }} />
        ))}
      </ol>
      {shown.length < steps.length && (
        <button className="more" onClick={() => setAll(true)}>
          Show all {counted(steps.length, 'step')}
        </button>
      )}
    </>
  );
}

function StepRow(props: { record: RunRecord; step: Step; startMs: number; spanMs: number }): ReactNode {
  const { record, startMs, spanMs } = props;
  const { step, skill, reason, state, attempts, bars } = props.step;
  const { run } = record;
  const { input, output } = attempts.at(-1) ?? {};
  return (
    <li>
      <details>
        <summary className="step">
          <span>
            <Icon tone={toneOf(state)} /> <strong>{step}</strong> <small>{state}</small>
          </span>
          <span className="lane">
            {bars.map(({ fromMs, toMs, tone, label }, at) => (
              <i
                key={at}
                className={tone}
                title={`${label}: ${duration(toMs - fromMs)}`}
                style={{
                  left: `min(${(100 * (fromMs - startMs)) / spanMs}%, 100% - 3px)`,
                  width: `${(100 * (toMs - fromMs)) / spanMs}%`,
                }}
              />
            ))}
          </span>
          <small className="figure">
            {attempts.length > 1 && `${attempts.length}× · `}
            {attempts.length > 0 && duration(attempts.reduce((sum, one) => sum + one.durationMs, 0))}
          </small>
        </summary>
        <div className="step-more">
          <p>
            Skill <strong>{skill}</strong>. {reason}
          </p>
          <Contents run={run.id} of={{ Input: input, Output: output }} />
          {run.outcome !== 'succeeded' && state !== 'not run' && <RunAgain record={record} step={step} />}
        </div>
      </details>
      <Failures record={record} step={props.step} />
    </li>
  );
}

/** Each attempt that failed, the newest first. A step that was rejected has an error and no such attempt. */
function Failures({ record: { run }, step: { step, attempts } }: { record: RunRecord; step: Step }): ReactNode {
  const failed = attempts.filter(({ error }) => error).reverse();
  if (failed.length === 0) {
    return (
      run.error?.step === step && (
        <div className="failure-of-step">
          <ErrorText folded>{run.error.message}</ErrorText>
        </div>
      )
    );
  }
  return (
    <Paged items={failed} first={FIRST_FAILURES}>
      {(shown) =>
        shown.map(({ attempt, at, error, backoffMs, output }) => (
          <div key={`${attempt} ${at}`} className="failure-of-step">
            <span className="figure">Attempt {attempt}: </span>
            <div>
              <ErrorText folded>{error?.message ?? ''}</ErrorText>
              {backoffMs ? <small> (again after {duration(backoffMs)})</small> : null}
              <Contents run={run.id} of={{ Output: output }} />
            </div>
          </div>
        ))
      }
    </Paged>
  );
}
