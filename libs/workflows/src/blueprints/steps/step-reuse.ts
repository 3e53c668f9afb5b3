import { stringifyWithLiterals, entityIdOf, type Step } from '@wakeline/domain';
import type { Attempt } from '../../engine/run-history.js';
import type { ClaimedRun } from '../claimed-run.js';
import { loadScopes } from '../phases/recall.js';
import type { RunProgress } from '../run-progress.js';
import type { Scopes } from '../scopes.js';
import { computeFingerprint } from './fingerprint.js';

/** The fields of its context that a skill's function has read. */
type ContextReads = Attempt['reads'];
type ReusedResult = Pick<Attempt, 'output' | 'isJson' | 'fingerprint' | 'reads'>;

/**
 * Decides which steps need not run, in a run that was started `--from` an earlier run that failed or was cancelled. A
 * step reuses its output from the earlier run if its fingerprint is the same. A fingerprint is a hash of all that a
 * step is given.
 *
 * Once one step's fingerprint differs, every later step runs too, because a later step may depend on that step through
 * files or other effects.
 */
export class StepReuse {
  /** How many of the plan's first steps may still be reused. */
  private reusableStepCount: number;
  private earlierScopes: Promise<Scopes> | undefined;

  constructor(
    private readonly run: ClaimedRun,
    private readonly scopes: Scopes,
    private readonly earlierRun: RunProgress | undefined,
  ) {
    // After a takeover, only the history shows that the last worker found a step that differed, and so ended the reuse.
    const hasRerunAStep = [...run.progress.endedSteps].some(([stepId, { status }]) =>
      this.wasSkippedEarlier(stepId) ? status !== 'skipped' : status !== 'reused' && this.hasSucceededEarlier(stepId),
    );
    this.reusableStepCount = earlierRun && !hasRerunAStep ? run.progress.reusableStepCount : 0;
  }

  mayReuse(stepIndex: number): boolean {
    return stepIndex < this.reusableStepCount;
  }

  /** Returns the step's result in the earlier run, or undefined if the step must run. */
  async findReusableResult(step: Step): Promise<ReusedResult | undefined> {
    const { earlierRun } = this;
    if (!earlierRun || !this.hasSucceededEarlier(step.id)) return undefined;

    const earlier = await this.findEarlierFingerprint(step, earlierRun);
    const isSame = earlier.fingerprint !== undefined && earlier.fingerprint === this.fingerprintOf(step, earlier.reads);
    if (!isSame) {
      await this.endReuseAt(step, earlierRun);
      return undefined;
    }

    // The output is copied with each number spelled as the step printed it, such as `3.10`.
    const output = earlierRun.resultsAsTyped[step.id]?.output;
    return typeof output === 'string'
      ? { ...earlier, output }
      : { ...earlier, output: stringifyWithLiterals(output), isJson: true };
  }

  /** Call it for a step whose condition holds. If the earlier run skipped that step, later steps may now differ. */
  async noteConditionHolds(step: Step): Promise<void> {
    if (this.earlierRun && this.wasSkippedEarlier(step.id)) await this.endReuseAt(step, this.earlierRun);
  }

  /** A step's fingerprint in this run. Every successful attempt stores one, for a later run to compare with. */
  fingerprintOf(step: Step, reads: ContextReads): string | undefined {
    const { skills, progress } = this.run;
    // A step that is reused is not asked about again, so the answers of the earlier run stand.
    const answerOf = (name: string): unknown => progress.answers.get(name) ?? this.earlierRun?.answers.get(name);
    // The `recorded` scope has each memory's id in place of its text.
    return computeFingerprint(step, this.scopes.recorded, { skill: skills.get(step.skill), progress, reads, answerOf });
  }

  private hasSucceededEarlier(stepId: string): boolean {
    return this.earlierRun?.results[stepId]?.status === 'succeeded';
  }

  private wasSkippedEarlier(stepId: string): boolean {
    return this.earlierRun?.results[stepId]?.status === 'skipped';
  }

  private async endReuseAt(step: Step, earlierRun: RunProgress): Promise<void> {
    this.reusableStepCount = 0;

    const reason = `its skill, input or arguments differ from those in ${entityIdOf(earlierRun.firstEvent)}`;
    const message = `Step ${step.id} and those after it run again: ${reason}`;
    if (!this.run.progress.warnings.has(message)) await this.run.journal.write('warn', { message });
  }

  /** A stored attempt may have no fingerprint. One is then computed from the earlier run's own blueprint and values. */
  private async findEarlierFingerprint(
    step: Step,
    earlierRun: RunProgress,
  ): Promise<Pick<Attempt, 'fingerprint' | 'reads'>> {
    const stored = earlierRun.endedSteps.get(step.id);
    if (stored?.fingerprint) return { fingerprint: stored.fingerprint, reads: stored.reads };

    const earlierStep = earlierRun.plan.find(({ id }) => id === step.id) ?? step;
    const skill = {
      ...this.run.skills.get(earlierStep.skill),
      ...earlierRun.blueprint.skills?.[earlierStep.skill ?? ''],
    };
    // Nothing recorded what a function read, so it is assumed to have read the goal and the context.
    const reads: ContextReads = skill.run ? ['goal', 'context'] : undefined;

    this.earlierScopes ??= loadScopes(this.run, earlierRun);
    const { recorded } = await this.earlierScopes;
    const answerOf = (name: string): unknown => earlierRun.answers.get(name);
    return {
      fingerprint: computeFingerprint(earlierStep, recorded, { skill, progress: earlierRun, reads, answerOf }),
      reads,
    };
  }
}
