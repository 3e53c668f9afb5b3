import type { StepPolicy, Step } from '@wakeline/domain';
import type { RunSkills } from '../../skills/run-skills.js';

/** How a step is retried, timed and approved, with every default filled in. */
export type ResolvedPolicy = { [Name in keyof StepPolicy]-?: NonNullable<StepPolicy[Name]> };

const DEFAULT_POLICY: ResolvedPolicy = {
  retries: 0,
  backoffMs: 500,
  timeoutMs: 600_000,
  approval: false,
  onFailure: 'fail',
};

/** A step's own settings win over its skill's, except that a step can't lift an approval that its skill requires. */
export function policyOf(step: Step, skills: RunSkills): ResolvedPolicy {
  const skill = skills.get(step.skill);
  // An `approval` that is an object is a wait, which has ended before the skill's first attempt.
  const approval = typeof step.approval === 'object' ? false : step.approval || skill?.approval || false;
  return { ...DEFAULT_POLICY, ...skill, ...step, approval };
}
