import { actionOf, conditionHolds, isOnlyApproval, usesSkill, WakelineError, type SkillStep } from '@wakeline/domain';
import type { AttemptResult, StepDefinition, StepIdentity } from '../../engine/attempt.js';
import type { Execution } from '../../engine/execution.js';
import { toFailure } from '../../engine/failures.js';
import { RunFailure } from '../../engine/run-failure.js';
import type { RecordedResult } from '../../engine/run-history.js';
import type { ClaimedRun } from '../claimed-run.js';
import { extendScopes } from '../scopes.js';
import { attemptSkill } from './attempt-skill.js';
import { runPendingAfterHooks } from './hooks.js';
import { hasConditionOnItem, isLoop, itemNameOf, itemTasksOf, loopResultOf } from './loop-items.js';
import type { PlanPosition } from './plan-position.js';
import { approvalQuestionOf } from './questions.js';
import { runConcurrently } from './run-concurrently.js';
import { policyOf } from './step-policy.js';
import type { StepReuse } from './step-reuse.js';
import type { Task } from './task.js';
import { actionRequestOf, approvalRequestOf } from './wait-requests.js';

const SKIPPED: AttemptResult = { status: 'skipped' };

/** What only the steps of the plan have, and the steps of `onFailure` lack. */
export interface PlanContext {
  position: PlanPosition;
  reuse: StepReuse;
}

/** Turns each of a blueprint's steps into the engine's steps and waits. */
export class StepRunner {
  constructor(
    private readonly run: ClaimedRun,
    private readonly execution: Execution,
    private readonly plan?: PlanContext,
  ) {}

  /** Resolves when the task has a result in the run's history, and returns whether the run may go on. */
  async runTask(task: Task): Promise<boolean> {
    const { stepResults } = this.run.journal.history;
    if (!stepResults.has(task.name)) {
      const result = await this.perform(task).catch((error: unknown) => this.resultOfBadInput(error));
      if (result) await this.record(task, result);
    }
    return stepResults.get(task.name)?.mayContinue ?? false;
  }

  /** Returns the result that must be recorded. There is none after a skill's attempts, or if an item has failed a loop. */
  private async perform(task: Task): Promise<AttemptResult | undefined> {
    const { step, index, item } = task;
    // In a rerun, a step may take its result from the earlier run.
    const reuse = item === undefined && this.plan?.reuse.mayReuse(index) ? this.plan.reuse : undefined;
    const reused = reuse && (await this.run.journal.activity.track(reuse.findReusableResult(step)));
    if (reused) return { ...reused, status: 'reused' };

    if (this.mustSkip(task)) return SKIPPED;
    await reuse?.noteConditionHolds(step);
    return isLoop(task) ? this.performLoop(task) : this.performAfterApproval(task);
  }

  /** A task that has begun is never skipped, even if a value that its condition reads has changed during a wait. */
  private mustSkip(task: Task): boolean {
    const { step, name, scopes } = task;
    if (step.if === undefined) return false;
    // A loop's condition is about either the whole loop or each item, and is checked only for what it is about.
    if (isLoop(task) && hasConditionOnItem(step)) return false;
    if (task.item !== undefined && !hasConditionOnItem(step)) return false;

    const hasBegun = this.run.journal.history.kindOf(isLoop(task) ? itemNameOf(step, 0) : name) !== undefined;
    return !hasBegun && !conditionHolds(step.if, scopes.real);
  }

  private async performLoop(task: Task): Promise<AttemptResult | undefined> {
    const items = itemTasksOf(this.run, task);
    const mayContinue = await runConcurrently(items, task.step.concurrency ?? 1, (item) => this.runTask(item));
    return mayContinue ? loopResultOf(this.run, items) : undefined;
  }

  private async performAfterApproval(task: Task): Promise<AttemptResult | undefined> {
    const request = approvalRequestOf(task, this.run.secrets);
    if (!request) return this.performAction(task);

    const approval = await this.execution.waits.begin(request);
    if (approval.error || isOnlyApproval(task.step)) return resultOfWait(approval);

    const answer = this.run.progress.answers.get(task.name);
    const scopes = extendScopes(task.scopes, 'answer', { real: answer, recorded: answer });
    return this.performAction({ ...task, scopes, note: approval.note });
  }

  private async performAction(task: Task): Promise<AttemptResult | undefined> {
    const { step } = task;
    if (usesSkill(step)) {
      await this.execution.steps.run(this.defineSkillStep({ ...task, step }));
      return undefined;
    }

    const request = actionRequestOf(task, this.run.secrets);
    return request && resultOfWait(await this.execution.waits.begin(request));
  }

  /** A reference has no value, or Wakeline has refused a wait. Any other error ends only this worker's job. */
  private resultOfBadInput(error: unknown): AttemptResult {
    const isBadInput = error instanceof RunFailure || (error instanceof WakelineError && !error.transient);
    if (!isBadInput || this.run.journal.lease.signal.aborted) throw error;
    return { error: toFailure(error, this.run.secrets, 'bad_input') };
  }

  private defineSkillStep(task: Task<SkillStep>): StepDefinition {
    const { run, plan } = this;
    return {
      ...this.identityOf(task),
      approvalQuestion: () => approvalQuestionOf(run, task.step, task.scopes.recorded),
      beforeAttempt: async (attempt) => plan?.position.beginAttempt(task, attempt),
      attempt: async (attempt, over) => this.withFingerprint(task, await attemptSkill(run, task, attempt, over)),
    };
  }

  /** No attempt has failed here, so there is nothing to retry, and nothing that a person could let run again. */
  private async record(task: Task, result: AttemptResult): Promise<void> {
    if (this.execution.over.aborted) return;
    const identity = this.identityOf(task);
    const onFailure = identity.policy.onFailure === 'continue' ? 'continue' : 'fail';
    const policy = { retries: 0, backoffMs: 0, onFailure } as const;
    await this.execution.steps.record(
      { ...identity, policy },
      result.status ? result : this.withFingerprint(task, result),
    );
  }

  private identityOf(task: Task): StepIdentity {
    const { run, plan } = this;
    const { step, index, name, item, scopes } = task;
    return {
      ref: { step: name, index, item, skill: actionOf(step) },
      policy: policyOf(step, run.skills),
      describeNextStep: () => plan?.position.describeStepAfter(task) ?? {},
      afterAttempt() {
        // The output joins the working memory, which all scopes share.
        const result = run.progress.results[name];
        if (result?.status === 'succeeded') scopes.real.working[name] = result.output;
        return runPendingAfterHooks(run, scopes);
      },
    };
  }

  /** The fingerprint is a hash of all that the step was given. A rerun may reuse the output if the hash is the same. */
  private withFingerprint({ step, item }: Task, result: AttemptResult): AttemptResult {
    if (result.error || item !== undefined) return result;
    return { ...result, fingerprint: this.plan?.reuse.fingerprintOf(step, result.reads) };
  }
}

function resultOfWait({ output, error }: RecordedResult): AttemptResult {
  return { output, isJson: output === undefined ? undefined : true, error };
}
