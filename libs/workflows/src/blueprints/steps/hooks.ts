import { parseWithLiterals, shorten, withoutLiterals, type Step } from '@wakeline/domain';
import { abortable } from '@wakeline/sdk';
import type { ClaimedRun } from '../claimed-run.js';
import { logAndConvertError, throwIfTooManyWorkersLost, toFailure } from '../../engine/failures.js';
import type { Attempt } from '../../engine/run-history.js';
import { resultAsTypedOf } from '../run-progress.js';
import type { RealAndRecorded, Scopes } from '../scopes.js';
import { RunFailure } from '../../engine/run-failure.js';
import type { SkillCall, StepResult } from '../../skills/skill.js';
import { invokeSkill } from './invoke-skill.js';
import { createSkillContext, type SkillInvocation } from './skill-context.js';
import { policyOf } from './step-policy.js';
import { withTimeLimit } from '../../engine/time-limit.js';

/** The attempt that hooks are run for. */
interface HookSubject {
  skill: string;
  /** A hook gets the `real` input. The `recorded` input is for the run's history, and has no texts of memories. */
  input: RealAndRecorded<unknown>;
  /** Only for the `after` hooks. */
  result?: StepResult;
}

/**
 * Runs the hooks before or after one attempt at a step. There may be two: first the function that the worker was given,
 * and then the skill that the blueprint names as its hook. It throws `hook_failed` if either fails.
 */
export async function runHooks(
  run: ClaimedRun,
  scopes: Scopes,
  invocation: Required<SkillInvocation>,
  { skill, input, result }: HookSubject,
): Promise<void> {
  const { hook, step, attempt, signal } = invocation;
  const workerHook = run.hooks[hook];
  const blueprintHookSkill = run.progress.blueprint.hooks?.[hook];
  const callWith = (stepInput: unknown): SkillCall => ({ step, skill, attempt, input: stepInput, ...result });

  try {
    if (workerHook) {
      await run.journal.confirmLease(signal);
      // A literal is a number or a boolean with its spelling, such as `3.10`. A function gets plain values instead.
      const call = withoutLiterals(callWith(input.real)) as SkillCall;
      const { context } = createSkillContext(run, scopes, invocation);
      await abortable(Promise.resolve(workerHook(call, context)), signal);
    }
    if (blueprintHookSkill) {
      const hookInput = { real: callWith(input.real), recorded: callWith(input.recorded) };
      await invokeSkill(run, scopes, blueprintHookSkill, hookInput, invocation);
    }
  } catch (error) {
    const { reason, message } = logAndConvertError(run, error, { step, attempt, hook });
    // These two keep their reasons, because the reason decides what follows the attempt.
    if (reason === 'escalated' || reason === 'budget_spent') throw error;
    throw new RunFailure('hook_failed', `The ${hook} hook failed: ${message}`);
  }
}

/**
 * Runs the `after` hooks of the last recorded attempt, unless they are known to have run. It works from the run's
 * history, so it also makes up for hooks that a crash kept from running. A failure here is only a warning.
 */
export async function runPendingAfterHooks(run: ClaimedRun, scopes: Scopes): Promise<void> {
  const { journal, progress } = run;
  const recorded = progress.attemptAwaitingHooks;
  progress.attemptAwaitingHooks = undefined;
  if (!recorded || !hasAfterHooks(run)) return;

  const { index, step, skill, attempt } = recorded;
  const definition = progress.stepAt(index) ?? { id: step, skill };
  if (!hasRunSkill(recorded, definition)) return;

  const { timeoutMs } = policyOf(definition, run.skills);
  try {
    throwIfTooManyWorkersLost(journal.summary);
    const input = recorded.input && parseWithLiterals(recorded.input);
    const subject = { skill, input: { real: input, recorded: input }, result: resultAsTypedOf(recorded) };
    await withTimeLimit(journal, { timeoutMs, budgetMs: Infinity }, (signal) =>
      runHooks(run, scopes, { step, attempt, hook: 'after', note: undefined, signal }, subject),
    );
  } catch (error) {
    await journal.write('warn', { message: shorten(`At ${step}: ${toFailure(error, run.secrets).message}`) });
  }
}

/** A step that was reused or skipped has run no skill. Nor has a wait, or the record of a whole loop. */
function hasRunSkill({ status, item }: Attempt, { skill, forEach }: Step): boolean {
  const isWholeLoop = forEach !== undefined && item === undefined;
  return skill !== undefined && !isWholeLoop && (status === 'succeeded' || status === 'failed');
}

export function hasAfterHooks({ hooks, progress }: ClaimedRun): boolean {
  return Boolean(hooks.after ?? progress.blueprint.hooks?.after);
}
