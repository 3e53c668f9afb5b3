import { traceIn, type RunSummary, type TraceEntry } from 'wakeline/browser';
import { toneOf, type Tone } from '../ui/tone.js';
import { eventsNamed, type LoadedRun } from './use-run.js';

/** A stretch of time in a step's row of the waterfall: an attempt, or a wait for a person. */
export interface WaterfallBar {
  fromMs: number;
  toMs: number;
  tone: Tone;
  label: string;
}

/** One step of a run's plan, with what has become of it. */
export interface StepProgress {
  name: string;
  skill: string;
  /** Why the plan chose this skill. */
  reason: string;
  state: string;
  /** The attempts that have ended, including those that a cancellation or a crash interrupted. */
  attempts: TraceEntry[];
  bars: WaterfallBar[];
}

type StepsByName = Map<string, StepProgress>;

/** Works out from a run's events what has become of each step of its plan. This is the data of `StepWaterfall`. */
export function stepProgressOf(record: LoadedRun, nowMs: number): StepProgress[] {
  const { run } = record;
  const endMs = run.endedAt ? Date.parse(run.endedAt) : nowMs;

  const steps: StepsByName = new Map();
  const plan = eventsNamed(record, 'planned').at(-1)?.decisions ?? [];
  for (const { step: name, skill, reason } of plan) {
    steps.set(name, { name, skill, reason, state: 'not run', attempts: [], bars: [] });
  }

  addEndedAttempts(steps, record);
  addWaitsForPeople(steps, record, endMs);
  markCurrentStep(steps, run, endMs);
  markFailedStep(steps, run);
  return [...steps.values()];
}

function addEndedAttempts(steps: StepsByName, { history }: LoadedRun): void {
  for (const attempt of history.flatMap(({ event }) => traceIn(event))) {
    const step = steps.get(attempt.step);
    if (!step) continue;

    const { status, startedAt, durationMs } = attempt;
    step.state = status;
    step.attempts.push(attempt);

    // A reused attempt is copied from the run that this run repeats. It has that run's times, so it gets no bar.
    if (status === 'reused') continue;
    const fromMs = Date.parse(startedAt);
    step.bars.push({
      fromMs,
      toMs: fromMs + durationMs,
      tone: toneOf(status),
      label: `Attempt ${attempt.attempt} ${status}`,
    });
  }
}

/** A run has one question at a time, so its answers are in the same order as its questions. */
function addWaitsForPeople(steps: StepsByName, record: LoadedRun, endMs: number): void {
  const questions = eventsNamed(record, 'asked');
  const answers = [...eventsNamed(record, 'approved'), ...eventsNamed(record, 'rejected')];
  answers.sort((a, b) => a.atMs - b.atMs);

  for (const [index, question] of questions.entries()) {
    const toMs = answers[index]?.atMs ?? endMs;
    steps
      .get(question.step)
      ?.bars.push({ fromMs: question.atMs, toMs, tone: 'attention', label: 'Waiting for a person' });
  }
}

function markCurrentStep(steps: StepsByName, run: RunSummary, endMs: number): void {
  if (run.phase !== 'executing') return;
  const step = steps.get(run.step ?? '');
  if (!step) return;

  step.state = run.question ? 'asking' : run.state;
  if (run.attempt) {
    step.bars.push({ fromMs: Date.parse(run.attempt.startedAt), toMs: endMs, tone: 'live', label: 'Running' });
  }
}

function markFailedStep(steps: StepsByName, run: RunSummary): void {
  const step = steps.get(run.error?.step ?? '');
  if (step) step.state = run.outcome === 'cancelled' ? 'cancelled' : 'failed';
}
