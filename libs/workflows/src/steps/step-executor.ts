import type { FailureDetails, RunData, Step } from '@wakeline/domain';
import { abortable, sleep } from '@wakeline/sdk';
import type { ClaimedRun } from '../runs/claimed-run.js';
import type { Attempt } from '../runs/run-progress.js';
import type { Scopes } from '../runs/scopes.js';
import { attemptStep, type AttemptResult } from './attempt-step.js';
import { hasAfterHooks, runPendingAfterHooks } from './hooks.js';
import { questionBefore } from './questions.js';
import { policyOf, type ResolvedPolicy } from './step-policy.js';
import type { StepReuse } from './step-reuse.js';

const MAX_BACKOFF_MS = 60_000;
/** The failures that another attempt would only meet again. */
const PERMANENT_FAILURE_REASONS = ['bad_input', 'bad_output', 'missing', 'workers_lost'];

/**
 * The phase `executing` of a run. It runs the plan's steps one at a time, from the step that the log says the run has
 * come to, and records the beginning and the end of each attempt. It also decides what follows an attempt: the next
 * step, a retry, a question for a person, or the run's failure.
 */
export class StepExecutor {
  constructor(
    private readonly run: ClaimedRun,
    private readonly scopes: Scopes,
    private readonly reuse: StepReuse,
    /** Aborts when the worker is stopping, and should begin no further attempt. */
    private readonly draining: AbortSignal,
  ) {}

  /**
   * Returns `finished` when the steps are over, whether they succeeded or failed. Returns `released` if this worker has
   * given up its lease, to leave the run to a person or to another worker.
   */
  async runSteps(): Promise<'finished' | 'released'> {
    const { run, scopes } = this;
    const { journal, progress } = run;
    let isAgentOnHold = false;

    for (;;) {
      await runPendingAfterHooks(run, scopes);
      const { stepsDone: index, error } = journal.summary;
      const step = progress.plan[index];
      if (!step || error) return 'finished';

      const policy = policyOf(step, run.skills);
      // In a rerun, a step may take its result from the earlier run, and then its skill does not run.
      const reused = await this.reuse.findReusableResult(step, index);
      const question = reused ? undefined : questionBefore(run, step, policy, scopes.recorded);
      if (question) {
        // This command also ends the lease.
        await journal.write('ask', { step: step.id, ...question });
        return 'released';
      }

      await this.waitOutBackoff();
      if (this.draining.aborted) {
        await journal.release('between_steps');
        return 'released';
      }

      const attempt = (progress.currentStep.lastAttempt?.attempt ?? 0) + 1;
      const began = { index, step: step.id, skill: step.skill, attempt };
      // The report of the previous step may have begun this attempt already.
      const hasBegun = Boolean(journal.summary.attempt);
      if (!reused && !hasBegun) isAgentOnHold = (await journal.write('begin', began)).isAgentOnHold;
      if (isAgentOnHold) {
        await journal.release('agent_held');
        return 'released';
      }

      isAgentOnHold = (await this.attemptAndReport(step, began, policy, reused)).isAgentOnHold;
    }
  }

  /** Makes one attempt, unless there is a result to reuse, and records how the attempt ended and what follows it. */
  private async attemptAndReport(
    step: Step,
    began: RunData<'began'>,
    policy: ResolvedPolicy,
    reused: AttemptResult | undefined,
  ): Promise<{ isAgentOnHold: boolean }> {
    const { run, scopes, reuse } = this;
    const { journal, progress } = run;

    const startedAt = new Date().toISOString();
    const startedMs = performance.now();
    const result = reused ?? (await attemptStep(run, scopes, reuse, { step, attempt: began.attempt, policy }));
    const durationMs = roundToHundredths(performance.now() - startedMs);
    // An attempt that the end of the lease has interrupted is not a failure of its skill.
    journal.callOptions.signal.throwIfAborted();

    const status = reused ? 'reused' : statusOf(result);
    const { next, backoffMs } = this.decideNext(result.error, policy, durationMs);
    const nextStep = next === 'continue' ? this.describeNextStep(began.index + 1) : {};
    const report = { ...began, status, next, ...result, startedAt, durationMs, backoffMs, ...nextStep } as const;
    const reply = await journal.write('attempt', report);

    // The output joins the working memory, which both scopes share.
    if (!result.error) scopes.real.working[step.id] = progress.results[step.id]?.output;
    return reply;
  }

  private decideNext(
    error: FailureDetails | undefined,
    policy: ResolvedPolicy,
    durationMs: number,
  ): Pick<Attempt, 'next' | 'backoffMs'> {
    if (!error) return { next: 'continue' };
    if (error.reason === 'budget_spent') return { next: 'fail' };
    if (error.reason === 'escalated') return { next: 'escalate' };

    const { failureCount } = this.run.progress.currentStep;
    const mayRetry = failureCount < policy.retries && !PERMANENT_FAILURE_REASONS.includes(error.reason);
    if (!mayRetry) return { next: policy.onFailure };

    // The backoff doubles up to a limit, which a longer first backoff raises. It never outlasts the run's time budget.
    const doubledMs = policy.backoffMs * 2 ** failureCount;
    const limitMs = Math.max(policy.backoffMs, MAX_BACKOFF_MS);
    const remainingBudgetMs = Math.max(0, this.run.journal.remainingBudgetMs - durationMs);
    return { next: 'retry', backoffMs: Math.ceil(Math.min(doubledMs, limitMs, remainingBudgetMs)) };
  }

  /**
   * With `nextSkill`, one step's report also begins the next step. That saves a write if nothing comes between the two.
   */
  private describeNextStep(index: number): Pick<Attempt, 'nextStep' | 'nextSkill'> {
    const { run, reuse } = this;
    const step = run.progress.plan[index];
    if (!step) return {};

    const beginsAtOnce = !hasAfterHooks(run) && !policyOf(step, run.skills).approval && !reuse.mayReuse(index);
    return { nextStep: step.id, nextSkill: beginsAtOnce ? step.skill : undefined };
  }

  /**
   * Waits before a retry. After a takeover, only the rest of the backoff is left. The wait ends early if the worker
   * stops.
   */
  private async waitOutBackoff(): Promise<void> {
    const { journal, progress } = this.run;
    const { lastAttempt, lastAttemptAt = '' } = progress.currentStep;
    if (!lastAttempt?.backoffMs) return;

    // Both times are from Wakeline's clock, because this machine's clock may differ.
    const waitedMs = Math.max(0, Date.parse(journal.summary.updatedAt) - Date.parse(lastAttemptAt));
    const remainingMs = Math.max(0, lastAttempt.backoffMs - waitedMs);
    await abortable(sleep(remainingMs, this.draining), journal.callOptions.signal);
  }
}

function statusOf({ error }: AttemptResult): 'failed' | 'succeeded' {
  return error ? 'failed' : 'succeeded';
}

function roundToHundredths(value: number): number {
  return Math.round(value * 100) / 100;
}
