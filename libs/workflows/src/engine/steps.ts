import { sleep, withDeadline } from '@wakeline/sdk';
import { Mutex } from 'async-mutex';
import { attemptInSpan, CANCELLED, statusOf } from './attempt.js';
import type { AttemptResult, StepDefinition, StepIdentity, TimedResult } from './attempt.js';
import type { ResultQueue } from './result-queue.js';
import { decideNext } from './retries.js';
import type { RunJournal, RunReport } from './run-journal.js';
import type { Waits } from './waits.js';

const HOLD_POLL_MS = 500;

export interface ExecutionOptions {
  /** Aborts when the worker begins to stop. The run is then given back after the steps that are under way. */
  draining: AbortSignal;
  /** A longer backoff is a sleep, which holds no worker. */
  maxBackoffInWorkerMs: number;
}

/** Runs the steps of one run, with their approvals, retries and backoffs, and records each attempt. */
export class Steps {
  /** What a person must answer before one of the steps can go on. */
  question: RunReport<'ask'> | undefined;
  /** Whether a step could not begin, because the worker is stopping or the run's agent is on hold. */
  hasHeldBackStep = false;
  private readonly unfinished = new Set<StepDefinition>();
  private readonly attempts = new Set<Promise<void>>();
  /** Attempts are recorded one at a time, so a crash can cut off only the last attempt's `afterAttempt`. */
  private readonly recording = new Mutex();

  constructor(
    private readonly journal: RunJournal,
    private readonly results: ResultQueue,
    private readonly waits: Waits,
    private readonly over: AbortSignal,
    private readonly options: ExecutionOptions,
  ) {}

  get hasUnfinished(): boolean {
    return [...this.unfinished].some((definition) => !this.hasResult(definition));
  }

  /**
   * Resolves when the step has a result in the run's history. It never resolves if this worker can't take the step that
   * far. The code that awaits the step then stands still, and the next worker runs that code again from its start.
   */
  async run(definition: StepDefinition): Promise<void> {
    if (!this.over.aborted) this.unfinished.add(definition);
    while (!this.hasResult(definition)) {
      if (!(await this.mayAttempt(definition))) return new Promise(() => undefined);

      const attempt = this.journal.activity.track(this.attemptAndRecord(definition));
      this.attempts.add(attempt);
      await attempt.finally(() => this.attempts.delete(attempt));
    }
    this.unfinished.delete(definition);
  }

  /** Records a result that needed no work, as that of a step which is skipped. */
  record(identity: StepIdentity, result: AttemptResult): Promise<void> {
    const timing = { startedAt: new Date().toISOString(), durationMs: 0 };
    return this.journal.activity.track(this.recordAttempt(identity, { ...result, ...timing }));
  }

  /** Resolves when no attempt is under way. */
  async settle(): Promise<void> {
    await Promise.allSettled(this.attempts);
  }

  /**
   * Call it once the run's code is over. It waits for the aborted attempts, and records the other steps as cancelled.
   */
  async cancelUnfinished(): Promise<void> {
    await this.settle();
    for (const definition of this.unfinished) {
      const { lastAttempt } = this.journal.history.unfinishedStep(definition.ref.step);
      const isRecorded = lastAttempt?.status === 'cancelled' || this.hasResult(definition);
      if (!isRecorded) await this.record(definition, { error: CANCELLED });
    }
    this.unfinished.clear();
  }

  private hasResult({ ref }: StepIdentity): boolean {
    return this.journal.history.stepResults.has(ref.step);
  }

  private async mayAttempt(definition: StepDefinition): Promise<boolean> {
    const { activity } = this.journal;
    const question = this.questionBefore(definition);
    if (question) {
      this.question ??= question;
      activity.notify();
      return false;
    }

    await this.waitOutBackoff(definition);
    return activity.track(this.beginAttempt(definition));
  }

  /** Either the last attempt was escalated, or the step needs an approval that it doesn't have yet. */
  private questionBefore(definition: StepDefinition): RunReport<'ask'> | undefined {
    const { step } = definition.ref;
    // An approval resets the count of failures, so an escalation that has been answered is not asked again.
    const { failureCount, lastAttempt, isApproved } = this.journal.history.unfinishedStep(step);
    if (failureCount > 0 && lastAttempt?.next === 'escalate') {
      return { step, kind: 'escalation', message: lastAttempt.error?.message ?? '' };
    }

    const message = isApproved ? undefined : definition.approvalQuestion?.();
    return message === undefined ? undefined : { step, kind: 'approval', message };
  }

  /** After a takeover, only the rest of the backoff is left. A wait in the worker ends early if the worker stops. */
  private async waitOutBackoff({ ref: { step } }: StepDefinition): Promise<void> {
    const { history, summary, activity, lease } = this.journal;
    const { attempt, backoffMs = 0, at = '' } = history.unfinishedStep(step).lastAttempt ?? {};
    if (backoffMs === 0) return;

    if (backoffMs > this.options.maxBackoffInWorkerMs) {
      await this.waits.begin({ step: `${step}#backoff-${attempt}`, kind: 'sleep', duration: backoffMs });
      return;
    }

    // Both times are from Wakeline's clock, because this machine's clock may differ.
    const waitedMs = Math.max(0, Date.parse(summary.updatedAt) - Date.parse(at));
    const interruptions = [this.options.draining, this.over, lease.signal];
    await activity.track(withDeadline(Infinity, interruptions, (signal) => sleep(backoffMs - waitedMs, signal)));
  }

  private async beginAttempt(definition: StepDefinition): Promise<boolean> {
    const { journal, over } = this;
    const { draining } = this.options;
    // On a replay, the recorded results may end the code before it has any use for this step.
    await this.results.drained;
    // A report that is on its way may end the lease.
    await journal.whenIdle();
    if (journal.summary.state !== 'running') return false;
    if (over.aborted) return false;
    if (definition.isNested) return this.waitWhileAgentIsOnHold();

    if (!draining.aborted) await definition.beforeAttempt?.(this.nextAttemptOf(definition));
    await journal.confirmLease(journal.lease.signal);
    if (draining.aborted || journal.isAgentOnHold) this.hasHeldBackStep = true;
    return !this.hasHeldBackStep && !over.aborted;
  }

  /** A nested step can't be left to another worker, so it waits here for as long as its agent is on hold. */
  private async waitWhileAgentIsOnHold(): Promise<boolean> {
    const { journal, over } = this;
    const { signal } = journal.lease;
    await journal.confirmLease(signal);
    while (journal.isAgentOnHold && !over.aborted) {
      await sleep(HOLD_POLL_MS, signal);
      await journal.sendHeartbeat(signal);
    }
    return !over.aborted;
  }

  private async attemptAndRecord(definition: StepDefinition): Promise<void> {
    const { summary, lease } = this.journal;
    const result = await attemptInSpan(summary.id, definition, this.nextAttemptOf(definition), this.over);
    // An attempt that the end of the lease has interrupted is not a failure of its step.
    lease.signal.throwIfAborted();
    await this.recordAttempt(definition, result);
  }

  private recordAttempt(identity: StepIdentity, result: TimedResult): Promise<void> {
    return this.recording.runExclusive(async () => {
      const { ref, policy } = identity;
      const attempt = this.nextAttemptOf(identity);
      const decision = decideNext(this.journal, policy, { ...ref, ...result });
      const nextStep = decision.next === 'continue' ? identity.describeNextStep?.() : undefined;

      await this.journal.write('attempt', {
        ...ref,
        attempt,
        ...result,
        status: statusOf(result),
        ...decision,
        ...nextStep,
      });
      await identity.afterAttempt?.();
    });
  }

  private nextAttemptOf({ ref }: StepIdentity): number {
    return (this.journal.history.unfinishedStep(ref.step).lastAttempt?.attempt ?? 0) + 1;
  }
}
