import type { Policy, Step } from '@wakeline/domain';
import type { RunSkills } from '../skills/run-skills.js';

/** How a step is retried, timed and approved, with every default filled in. */
export type StepPolicy = { [Name in keyof Policy]-?: NonNullable<Policy[Name]> };

const DEFAULT_POLICY: StepPolicy = {
  retries: 0,
  backoffMs: 500,
  timeoutMs: 600_000,
  approval: false,
  onFailure: 'fail',
};

/** A step's own settings win over its skill's, except that a step can't lift an approval that its skill requires. */
export function policyOf(step: Step, skills: RunSkills): StepPolicy {
  const skill = skills.get(step.skill);
  return { ...DEFAULT_POLICY, ...skill, ...step, approval: step.approval || skill?.approval || false };
}
