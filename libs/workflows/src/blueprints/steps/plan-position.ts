import { isPlainStep, type SkillStep, type Step } from '@wakeline/domain';
import type { Attempt } from '../../engine/run-history.js';
import type { ClaimedRun } from '../claimed-run.js';
import { hasAfterHooks } from './hooks.js';
import { policyOf } from './step-policy.js';
import type { StepReuse } from './step-reuse.js';
import type { Task } from './task.js';

/**
 * Keeps a run's summary at the step that the run has come to, which is the plan's first step with no result. If the steps
 * run one at a time, the summary also has the attempt that is under way, so a crash can be shown in the trace.
 */
export class PlanPosition {
  /** Every step before this index has a result. */
  private firstOpenIndex = 0;

  constructor(
    private readonly run: ClaimedRun,
    private readonly reuse: StepReuse,
  ) {}

  private get isSequential(): boolean {
    return (this.run.progress.blueprint.concurrency ?? 1) === 1;
  }

  async beginAttempt({ step, index, item }: Task<SkillStep>, attempt: number): Promise<void> {
    const { journal } = this.run;
    // The report of the previous step may have begun this attempt already.
    if (!this.isSequential || item !== undefined || journal.summary.attempt) return;
    await journal.write('begin', { index, step: step.id, skill: step.skill, attempt });
  }

  /** With `nextSkill`, one step's report also begins the next step. That saves a write if nothing comes between them. */
  describeStepAfter(ending: Task): Pick<Attempt, 'nextStep' | 'nextSkill'> {
    if (ending.item !== undefined) return {};

    const { plan, endedSteps } = this.run.progress;
    const hasEnded = (step: Step | undefined): boolean => step === ending.step || endedSteps.has(step?.id ?? '');
    while (hasEnded(plan[this.firstOpenIndex])) this.firstOpenIndex++;

    const step = plan[this.firstOpenIndex];
    return { nextStep: step?.id, nextSkill: step && this.beginsAtOnce(step) ? step.skill : undefined };
  }

  private beginsAtOnce(step: Step): boolean {
    const { run } = this;
    const hasWorkBefore =
      hasAfterHooks(run) || policyOf(step, run.skills).approval || this.reuse.mayReuse(this.firstOpenIndex);
    return this.isSequential && isPlainStep(step) && !hasWorkBefore;
  }
}
