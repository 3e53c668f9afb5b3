import { traceIn, type RunSummary, type TraceEntry } from 'wakeline/browser';
import { toneOf, type Tone } from '../ui/tone.js';
import { eventsNamed, plainQuestionOf, type LoadedRun } from './use-run.js';
import { describeWait, type Wait } from './waits.js';

/** A step's wait has the step's name. A wait that follows an approval or a failed attempt has one of these suffixes too. */
const WAIT_SUFFIX = /#(approved|backoff-\d+)$/;

/** A stretch of time in a step's row of the waterfall: an attempt, or a wait. */
export interface WaterfallBar {
  fromMs: number;
  /** A stretch that has not ended has no end, and grows with the clock. */
  toMs: number | undefined;
  tone: Tone;
  label: string;
}

/** One step of a run, with what has become of it. */
export interface StepProgress {
  name: string;
  /** The skill that the plan chose, and why. A workflow's steps and a loop's items are in no plan. */
  planned?: { index: number; skill: string; reason: string };
  state: string;
  /** The attempts that have ended, including those that a cancellation or a crash interrupted. */
  attempts: TraceEntry[];
  /** The step's latest wait. */
  wait?: Wait;
  bars: WaterfallBar[];
}

type StepsByName = Map<string, StepProgress>;

/** Works out from a run's events what has become of each of its steps. This is the data of `StepWaterfall`. */
export function stepProgressOf(record: LoadedRun): StepProgress[] {
  const steps: StepsByName = new Map();
  const plan = eventsNamed(record, 'planned').at(-1)?.decisions ?? [];
  for (const [index, { step, skill, reason }] of plan.entries()) {
    stepNamed(steps, step).planned = { index, skill, reason };
  }

  addEndedAttempts(steps, record);
  addPlainQuestions(steps, record);
  markOpenLoops(steps, record.run);
  markCurrentStep(steps, record);
  addWaits(steps, record);
  markFailedStep(steps, record.run);
  return inShownOrder(steps, plan.length);
}

function stepNamed(steps: StepsByName, name: string): StepProgress {
  const step = steps.get(name) ?? { name, state: 'not run', attempts: [], bars: [] };
  steps.set(name, step);
  return step;
}

/** The planned step itself, or the planned loop of an item such as `each#3`. */
function plannedStepOf(steps: StepsByName, name: string): StepProgress | undefined {
  const [id = ''] = name.split('#');
  const step = steps.get(id);
  return step?.planned && step;
}

function addEndedAttempts(steps: StepsByName, { run, history }: LoadedRun): void {
  for (const attempt of history.flatMap(({ event }) => traceIn(event))) {
    const { status, next, startedAt, durationMs } = attempt;
    const step = stepNamed(steps, attempt.step);
    const willRetry = status === 'failed' && next === 'retry' && !run.outcome;
    step.state = willRetry ? 'retrying' : status;
    step.attempts.push(attempt);

    // A skipped step took no time, and a reused attempt has the times of the run that this run repeats.
    if (status === 'reused' || status === 'skipped') continue;
    const fromMs = Date.parse(startedAt);
    step.bars.push({
      fromMs,
      toMs: fromMs + durationMs,
      tone: toneOf(status),
      label: `Attempt ${attempt.attempt} ${status}`,
    });
  }
}

/** A run has one plain question at a time, so its answers are in the same order as its questions. */
function addPlainQuestions(steps: StepsByName, record: LoadedRun): void {
  const { endedAt } = record.run;
  const questions = eventsNamed(record, 'asked');
  const answers = [...eventsNamed(record, 'approved'), ...eventsNamed(record, 'rejected')];
  answers.sort((a, b) => a.atMs - b.atMs);

  for (const [index, question] of questions.entries()) {
    const toMs = answers[index]?.atMs ?? (endedAt ? Date.parse(endedAt) : undefined);
    const { bars } = stepNamed(steps, question.step);
    bars.push({ fromMs: question.atMs, toMs, tone: 'attention', label: 'Waiting for a person' });
  }
}

/** A loop has no result of its own until all of its items have ended well, so until then it has its run's state. */
function markOpenLoops(steps: StepsByName, run: RunSummary): void {
  for (const { name, planned } of steps.values()) {
    const loop = planned ? undefined : plannedStepOf(steps, name);
    if (loop?.state === 'not run') loop.state = run.outcome ?? run.state;
  }
}

function markCurrentStep(steps: StepsByName, record: LoadedRun): void {
  const { run } = record;
  // A workflow's `step` is the step that it reported last, which says nothing of what is running.
  if (run.phase !== 'executing' || !run.blueprint) return;

  const step = steps.get(run.step ?? '');
  if (step) step.state = run.state;
  if (step && run.attempt) {
    step.bars.push({ fromMs: Date.parse(run.attempt.startedAt), toMs: undefined, tone: 'live', label: 'Running' });
  }

  const question = plainQuestionOf(record);
  if (question) stepNamed(steps, question.step).state = 'asking';
}

function addWaits(steps: StepsByName, { run, waits }: LoadedRun): void {
  for (const wait of waits) {
    const { kind, since, end } = wait;
    const step = stepNamed(steps, wait.step.replace(WAIT_SUFFIX, ''));
    const openState = kind === 'approval' ? 'asking' : 'waiting';
    step.wait = wait;
    step.bars.push({
      fromMs: Date.parse(since),
      toMs: end && Date.parse(end.at),
      tone: toneOf(openState),
      label: `Waiting for ${describeWait(wait)}`,
    });

    if (!end) step.state = openState;
    else if (step.attempts.length === 0) step.state = stateAfterWait(run, end.status);
  }
}

/** A workflow's wait is a step by itself. A blueprint's step goes on after its wait, until an attempt is recorded. */
function stateAfterWait({ blueprint, outcome, state }: RunSummary, status: string): string {
  return blueprint && status === 'succeeded' ? (outcome ?? state) : status;
}

function markFailedStep(steps: StepsByName, run: RunSummary): void {
  const step = steps.get(run.error?.step ?? '');
  if (step) step.state = run.outcome === 'cancelled' ? 'cancelled' : 'failed';
}

/** The plan's steps come in its order, each loop with its items. All other steps follow in the order that they began. */
function inShownOrder(steps: StepsByName, planLength: number): StepProgress[] {
  const places = [...steps.values()].map((step) => ({
    step,
    planIndex: plannedStepOf(steps, step.name)?.planned?.index ?? planLength,
    startMs: step.planned ? 0 : startMsOf(step),
  }));
  places.sort((a, b) => a.planIndex - b.planIndex || a.startMs - b.startMs);
  return places.map(({ step }) => step);
}

function startMsOf({ bars, attempts: [firstAttempt] }: StepProgress): number {
  const firstAttemptMs = firstAttempt ? Date.parse(firstAttempt.startedAt) : Infinity;
  return bars.reduce((earliestMs, { fromMs }) => Math.min(earliestMs, fromMs), firstAttemptMs);
}
