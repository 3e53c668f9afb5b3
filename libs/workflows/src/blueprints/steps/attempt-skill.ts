import { stringifyWithLiterals, MAX_STEP_VALUE_BYTES, type SkillStep } from '@wakeline/domain';
import type { Secrets } from '@wakeline/worker';
import type { AttemptResult } from '../../engine/attempt.js';
import { hasRoomForOutput, remainingTimeMs, throwIfNoRoomForOutput, throwIfNoStepsLeft } from '../../engine/budget.js';
import { logAndConvertError, throwIfTooManyWorkersLost } from '../../engine/failures.js';
import { RunFailure } from '../../engine/run-failure.js';
import { withTimeLimit } from '../../engine/time-limit.js';
import { formatMiB } from '../../format-mib.js';
import type { ClaimedRun } from '../claimed-run.js';
import { renderInBothScopes } from '../scopes.js';
import { runHooks } from './hooks.js';
import { invokeSkill, renderStepInput } from './invoke-skill.js';
import { policyOf } from './step-policy.js';
import type { Task } from './task.js';

/** An input may be a whole output of another step, and that output grows when it is escaped as JSON. */
const MAX_INPUT_JSON_BYTES = 2 * MAX_STEP_VALUE_BYTES;

/**
 * Makes one attempt at a step that uses a skill: it fills in the step's input, runs the `before` hooks, and runs the
 * skill. A failure is returned in the result, and is not thrown.
 */
export async function attemptSkill(
  run: ClaimedRun,
  task: Task<SkillStep>,
  attempt: number,
  over: AbortSignal,
): Promise<AttemptResult> {
  const { journal, skills } = run;
  const { step, name, scopes } = task;
  let recordedInput: string | undefined;
  try {
    throwIfTooManyWorkersLost(journal.summary);
    throwIfNoStepsLeft(journal);
    // The skill gets `input.real`. The history stores `input.recorded`, which has no texts of memories.
    const input = renderInBothScopes(scopes, (scope) => renderStepInput(step, skills.get(step.skill), scope));
    recordedInput = serializeInput(input.recorded, run.secrets);

    const note = journal.history.unfinishedStep(name).approvalNote ?? task.note;
    const limits = { timeoutMs: policyOf(step, skills).timeoutMs, budgetMs: remainingTimeMs(journal), over };
    const skillResult = await withTimeLimit(journal, limits, async (signal) => {
      const invocation = { step: name, attempt, note, signal };
      await runHooks(run, scopes, { ...invocation, hook: 'before' }, { skill: step.skill, input });
      return invokeSkill(run, scopes, step.skill, input, invocation);
    });

    throwIfNoRoomForOutput(journal, skillResult.output);
    return { input: recordedInput, ...skillResult };
  } catch (cause) {
    const error = logAndConvertError(run, cause, { step: name, attempt });
    return { input: recordedInput, error, output: partialOutputOf(run, cause) };
  }
}

/** The input as the run's history stores it: JSON text without secrets, with each number spelled as it was typed. */
function serializeInput(input: unknown, secrets: Secrets): string | undefined {
  if (input === undefined) return undefined;

  const json = secrets.redactJson(input, stringifyWithLiterals);
  if (Buffer.byteLength(json ?? '') > MAX_INPUT_JSON_BYTES) {
    throw new RunFailure('bad_input', `Its input is over ${formatMiB(MAX_INPUT_JSON_BYTES)} as JSON`);
  }
  return json;
}

/** What a program or a model had written before it failed, if the run still has room for output. */
function partialOutputOf({ journal, secrets }: ClaimedRun, error: unknown): string | undefined {
  if (!(error instanceof RunFailure) || !error.output) return undefined;
  return hasRoomForOutput(journal, error.output) ? secrets.redact(error.output) : undefined;
}
