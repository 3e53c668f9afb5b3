import { sleep } from '@wakeline/sdk';
import { attemptStep, CANCELLED, type AttemptOutcome, type StepDefinition } from './attempt.js';
import type { Execution } from './execution.js';
import { fromStoredJson } from './stored-json.js';
import { beginWait } from './waits.js';

const MAX_BACKOFF_MS = 60_000;
/** The failures that another attempt would only meet again. */
const PERMANENT_FAILURE_REASONS = ['permanent', 'bad_output', 'too_large', 'budget_spent'];

/** Runs the steps of one workflow that have no result yet, with their retries, and undoes the steps that must be. */
export class Steps {
  /** Whether a step could not begin, because the run must be given back first. */
  hasHeldBackStep = false;
  private readonly unfinished = new Set<StepDefinition>();
  private readonly attempts = new Set<Promise<void>>();
  private readonly compensable = new Map<string, StepDefinition>();

  constructor(private readonly execution: Execution) {}

  /** The step's result comes through the result queue, whether it is recorded already or not. */
  add(definition: StepDefinition): void {
    const { execution } = this;
    if (definition.compensate) this.compensable.set(definition.step, definition);
    if (execution.history.results.has(definition.step) || execution.over.aborted) return;
    this.unfinished.add(definition);
    execution.spawn(definition.step, () => this.runWithRetries(definition));
  }

  get hasUnfinished(): boolean {
    const { results } = this.execution.history;
    return [...this.unfinished].some(({ step }) => !results.has(step));
  }

  /** Call it once the workflow is over. It waits for the aborted attempts, and records the other steps as cancelled. */
  async cancelUnfinished(): Promise<void> {
    const { history } = this.execution;
    await Promise.allSettled(this.attempts);
    for (const definition of this.unfinished) {
      const isRecorded = history.lastAttempts.get(definition.step)?.status === 'cancelled';
      if (isRecorded || history.results.has(definition.step)) continue;
      await this.record(definition, { status: 'cancelled', error: CANCELLED, ...withNoDuration() });
    }
    this.unfinished.clear();
  }

  /** Whether the workflow's code has called each step that is to be undone, and so has given its compensation. */
  get knowsAllCompensations(): boolean {
    return this.execution.history.compensableSteps.every((step) => this.compensable.has(step));
  }

  /** Undoes the steps, the last first. A compensation that fails is recorded, and the others still run. */
  async compensate(): Promise<void> {
    const { history, journal } = this.execution;
    for (const step of history.compensableSteps.toReversed()) {
      const compensation = this.compensationOf(step);
      while (!history.results.has(compensation.step)) {
        // A run that unwinds can open no wait, so this backoff is spent in the worker.
        await sleep(this.backoffBeforeNextAttempt(compensation), journal.lease.signal);
        await journal.confirmLease(journal.lease.signal);
        await this.attemptAndRecord(compensation);
      }
    }
  }

  private compensationOf(step: string): StepDefinition {
    const original = this.compensable.get(step);
    const { index = 0, retries = 0, backoffMs = 0, timeoutMs = MAX_BACKOFF_MS, compensate } = original ?? {};
    const work: StepDefinition['work'] = async (context) => {
      if (!compensate) throw new Error(`The replay of the workflow gave no compensation for ${step}`);
      const result = fromStoredJson(this.execution.history.results.get(step)?.json);
      await compensate(result as never, context);
    };
    return { step: `${step}#undo`, index, skill: 'compensation', retries, backoffMs, timeoutMs, work };
  }

  private async runWithRetries(definition: StepDefinition): Promise<void> {
    const { history, activity } = this.execution;
    while (!history.results.has(definition.step)) {
      await this.waitOutBackoff(definition);
      if (!(await activity.track(this.mayBeginAttempt()))) return;

      const attempt = activity.track(this.attemptAndRecord(definition));
      this.attempts.add(attempt);
      await attempt.finally(() => this.attempts.delete(attempt));
    }
    this.unfinished.delete(definition);
  }

  /** A backoff is a sleep like any other, so it holds no worker, and a takeover doesn't begin it again. */
  private async waitOutBackoff(definition: StepDefinition): Promise<void> {
    const duration = this.backoffBeforeNextAttempt(definition);
    if (duration === 0) return;
    const step = `${definition.step}#backoff-${this.nextAttemptOf(definition) - 1}`;
    await beginWait(this.execution, { step, kind: 'sleep', duration });
  }

  private async mayBeginAttempt(): Promise<boolean> {
    const { results, journal, over } = this.execution;
    // On a replay, the recorded results may end the workflow before it has any use for this step.
    await results.drained;
    await journal.confirmLease(journal.lease.signal);
    if (over.aborted) return false;

    const mustRelease = this.execution.mustRelease();
    if (mustRelease) this.hasHeldBackStep = true;
    return !mustRelease;
  }

  private async attemptAndRecord(definition: StepDefinition): Promise<void> {
    const outcome = await attemptStep(this.execution, definition, this.nextAttemptOf(definition));
    // An attempt that the end of the lease has interrupted is not a failure of its step.
    this.execution.journal.lease.signal.throwIfAborted();
    await this.record(definition, outcome);
  }

  private record(definition: StepDefinition, outcome: AttemptOutcome): Promise<void> {
    const { step, index, skill, retries, compensate } = definition;
    const attempt = this.nextAttemptOf(definition);
    const { status, error } = outcome;
    const mayRetry =
      status === 'failed' && attempt <= retries && !PERMANENT_FAILURE_REASONS.includes(error?.reason ?? '');
    const afterFailure = mayRetry ? 'retry' : 'fail';

    const hasSucceeded = status === 'succeeded';
    const next = hasSucceeded ? 'continue' : afterFailure;
    const hasCompensation = hasSucceeded && compensate ? true : undefined;
    return this.execution.reports.recordStep({ step, index, skill, attempt, next, hasCompensation, ...outcome });
  }

  private nextAttemptOf({ step }: StepDefinition): number {
    return (this.execution.history.lastAttempts.get(step)?.attempt ?? 0) + 1;
  }

  /** The backoff doubles up to a limit, which a longer first backoff raises. */
  private backoffBeforeNextAttempt({ step, backoffMs }: StepDefinition): number {
    const last = this.execution.history.lastAttempts.get(step);
    if (last?.next !== 'retry' || backoffMs === 0) return 0;
    return Math.min(backoffMs * 2 ** (last.attempt - 1), Math.max(backoffMs, MAX_BACKOFF_MS));
  }
}

function withNoDuration(): Pick<AttemptOutcome, 'startedAt' | 'durationMs'> {
  return { startedAt: new Date().toISOString(), durationMs: 0 };
}
