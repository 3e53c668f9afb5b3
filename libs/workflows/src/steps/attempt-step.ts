import { SpanStatusCode, trace, type Span } from '@opentelemetry/api';
import { stringifyWithLiterals, MAX_STEP_VALUE_BYTES, type Step } from '@wakeline/domain';
import type { Secrets } from '@wakeline/worker';
import { formatMiB } from '../format-mib.js';
import { logAndConvertError, type ClaimedRun } from '../runs/claimed-run.js';
import { budgetSpentError, throwIfTooManyWorkersLost } from '../runs/failures.js';
import type { Attempt } from '../runs/run-progress.js';
import { renderInBothScopes, type Scopes } from '../runs/scopes.js';
import { RunFailure } from '../skills/run-failure.js';
import { runHooks } from './hooks.js';
import { invokeSkill, renderStepInput } from './invoke-skill.js';
import type { ResolvedPolicy } from './step-policy.js';
import type { StepReuse } from './step-reuse.js';
import { withTimeLimit } from './time-limit.js';

/** An input may be a whole output of another step, and that output grows when it is escaped as JSON. */
const MAX_INPUT_JSON_BYTES = 2 * MAX_STEP_VALUE_BYTES;
/** @limit runs All of a run's outputs together, which the worker keeps in memory. */
const MAX_TOTAL_OUTPUT_CHARS = 64 * 1024 * 1024;

/** What an attempt adds to its report. It has an `error` if the attempt failed. */
export type AttemptResult = Pick<Attempt, 'input' | 'output' | 'isJson' | 'error' | 'fingerprint' | 'reads'>;

interface PlannedAttempt {
  step: Step;
  /** The number of the attempt, from 1. */
  attempt: number;
  policy: ResolvedPolicy;
}

/**
 * Makes one attempt at a step, in a span of its own: it fills in the step's input, runs the `before` hooks, and runs
 * the skill. A failure is returned in the result, and is not thrown. The caller records the result.
 */
export function attemptStep(
  run: ClaimedRun,
  scopes: Scopes,
  reuse: StepReuse,
  { step, attempt, policy }: PlannedAttempt,
): Promise<AttemptResult> {
  const { journal, progress } = run;

  async function attemptInSpan(span: Span): Promise<AttemptResult> {
    let recordedInput: string | undefined;
    try {
      checkMayAttempt(run);
      // The skill gets `input.real`. The history stores `input.recorded`, which has no texts of memories.
      const input = renderInBothScopes(scopes, (scope) => renderStepInput(step, run.skills.get(step.skill), scope));
      recordedInput = serializeInput(input.recorded, run.secrets);

      const limits = { timeoutMs: policy.timeoutMs, budgetMs: journal.remainingBudgetMs };
      const skillResult = await withTimeLimit(journal, limits, async (signal) => {
        const invocation = { step: step.id, attempt, note: progress.currentStep.approvalNote, signal };
        await runHooks(run, scopes, { ...invocation, hook: 'before' }, { skill: step.skill, input });
        return invokeSkill(run, scopes, step.skill, input, invocation);
      });

      if (progress.totalOutputChars + (skillResult.output?.length ?? 0) > MAX_TOTAL_OUTPUT_CHARS) {
        throw new RunFailure('too_large', `The run's outputs are over ${formatMiB(MAX_TOTAL_OUTPUT_CHARS)} in all`);
      }
      // The fingerprint is a hash of all that the step was given. A rerun may reuse the output if the hash is the same.
      return { input: recordedInput, ...skillResult, fingerprint: reuse.fingerprintOf(step, skillResult.reads) };
    } catch (cause) {
      const error = logAndConvertError(run, cause, { step: step.id, attempt });
      span.setAttribute('error.type', error.reason).setStatus({ code: SpanStatusCode.ERROR });
      return { input: recordedInput, error, output: partialOutputOf(run, cause) };
    } finally {
      span.end();
    }
  }

  const attributes = { 'wakeline.run': journal.summary.id, 'wakeline.skill': step.skill, 'wakeline.attempt': attempt };
  return trace.getTracer('wakeline').startActiveSpan(`step ${step.id}`, { attributes }, attemptInSpan);
}

function checkMayAttempt({ journal: { summary } }: ClaimedRun): void {
  throwIfTooManyWorkersLost(summary);
  if (summary.usage.steps >= (summary.budget.steps ?? Infinity)) throw budgetSpentError(summary, 'steps');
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
function partialOutputOf({ progress, secrets }: ClaimedRun, error: unknown): string | undefined {
  if (!(error instanceof RunFailure) || !error.output) return undefined;
  return progress.totalOutputChars < MAX_TOTAL_OUTPUT_CHARS ? secrets.redact(error.output) : undefined;
}
