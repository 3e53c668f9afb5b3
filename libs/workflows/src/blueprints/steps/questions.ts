import {
  stringifyWithLiterals,
  referencesIn,
  renderTemplate,
  shorten,
  skillTemplatesOf,
  type SkillStep,
} from '@wakeline/domain';
import type { ClaimedRun } from '../claimed-run.js';
import type { Scope } from '../scopes.js';
import { policyOf } from './step-policy.js';

/**
 * Returns what a person must approve before a step's skill runs, if anything. The question is stored in the run's
 * events, so `recordedScope` must be the scope that has no texts of memories.
 */
export function approvalQuestionOf(run: ClaimedRun, step: SkillStep, recordedScope: Scope): string | undefined {
  const { approval } = policyOf(step, run.skills);
  if (!approval) return undefined;
  // An `approval` that is a text is the question itself.
  if (typeof approval === 'string') return approval;

  // Whoever approves must see what the skill will be given.
  const values = describeValuesForSkill(run, step, recordedScope);
  const withValues = values.length > 0 ? ` with ${values.join(', ')}` : '';
  return shorten(run.secrets.redact(`May it run ${step.skill}${withValues}?`));
}

/**
 * The step's input, and each other value that the skill's own texts refer to, such as `context.branch "main"`. The
 * values are written as JSON, with each number spelled as it was typed.
 */
function describeValuesForSkill({ skills }: ClaimedRun, step: SkillStep, scope: Scope): string[] {
  const descriptions = new Set<string>();
  try {
    if (step.input !== undefined) descriptions.add(stringifyWithLiterals(renderTemplate(step.input, scope)));
    for (const { path, written } of referencesIn(skillTemplatesOf(skills.get(step.skill)))) {
      if (path[0] !== 'input') {
        descriptions.add(`${path.join('.')} ${stringifyWithLiterals(renderTemplate(written, scope))}`);
      }
    }
  } catch {
    // A reference has no value. The attempt will fail with an error that names that reference.
  }
  return [...descriptions];
}
