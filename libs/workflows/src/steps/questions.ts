import {
  stringifyWithLiterals,
  referencesIn,
  renderTemplate,
  shorten,
  skillTemplatesOf,
  type Step,
} from '@wakeline/domain';
import type { ClaimedRun } from '../runs/claimed-run.js';
import type { Scope } from '../runs/scopes.js';
import type { ResolvedPolicy } from './step-policy.js';

interface Question {
  kind: 'approval' | 'escalation';
  message: string;
}

/**
 * Returns what a person must answer before the next attempt at a step, or undefined if the attempt may begin. Either
 * the last attempt was escalated, or the step needs an approval that it doesn't have yet. The question is stored in the
 * run's events, so `recordedScope` must be the scope that has no texts of memories.
 */
export function questionBefore(
  run: ClaimedRun,
  step: Step,
  { approval }: ResolvedPolicy,
  recordedScope: Scope,
): Question | undefined {
  // An approval resets the count of failures, so an escalation that has been answered is not asked again.
  const { failureCount, lastAttempt, isApproved } = run.progress.currentStep;
  if (failureCount > 0 && lastAttempt?.next === 'escalate') {
    return { kind: 'escalation', message: lastAttempt.error?.message ?? '' };
  }

  if (!approval || isApproved) return undefined;
  // An `approval` that is a text is the question itself.
  if (typeof approval === 'string') return { kind: 'approval', message: approval };

  // Whoever approves must see what the skill will be given.
  const values = describeValuesForSkill(run, step, recordedScope);
  const withValues = values.length > 0 ? ` with ${values.join(', ')}` : '';
  return { kind: 'approval', message: shorten(run.secrets.redact(`May it run ${step.skill}${withValues}?`)) };
}

/**
 * The step's input, and each other value that the skill's own texts refer to, such as `context.branch "main"`. The
 * values are written as JSON, with each number spelled as it was typed.
 */
function describeValuesForSkill({ skills }: ClaimedRun, step: Step, scope: Scope): string[] {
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
