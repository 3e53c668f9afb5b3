import { abortable, withDeadline } from '@wakeline/sdk';
import { sha256 } from '@wakeline/worker';
import type { AttemptResult, StepDefinition } from '../engine/attempt.js';
import { remainingTimeMs, throwIfNoRoomForOutput, throwIfNoStepsLeft } from '../engine/budget.js';
import { logAndConvertError, toFailure, type RunReporting } from '../engine/failures.js';
import type { RunJournal } from '../engine/run-journal.js';
import { withTimeLimit } from '../engine/time-limit.js';
import { stepResultJsonOf } from './stored-json.js';
import type { StepContext } from './workflow.js';

const IDEMPOTENCY_KEY_CHARS = 32;
/** A step with a compensation gets this long to end after its signal has aborted, since it may still take effect. */
const COMPENSABLE_GRACE_MS = 5000;

/** A step of a workflow. Model calls, tool calls and compensations are such steps too. */
export interface FunctionStep {
  name: string;
  /** How many steps and waits the workflow had called before this step. */
  index: number;
  skill: 'function' | 'model' | 'tool' | 'proxy' | 'compensation';
  isNested?: boolean;
  /** The work reports its model tokens to `countTokens`. */
  work(context: StepContext, countTokens: (tokens: number) => void): unknown;
  retries: number;
  backoffMs: number;
  timeoutMs: number;
  compensate?: ((result: never, context: StepContext) => unknown) | undefined;
}

export function defineFunctionStep(reporting: RunReporting, step: FunctionStep): StepDefinition {
  const { name, index, skill, isNested, retries, backoffMs } = step;
  return {
    ref: { step: name, index, skill },
    isNested,
    policy: { retries, backoffMs, onFailure: 'fail' },
    attempt: (attempt, over) => attemptFunction(reporting, step, attempt, over),
  };
}

async function attemptFunction(
  reporting: RunReporting,
  step: FunctionStep,
  attempt: number,
  over: AbortSignal,
): Promise<AttemptResult> {
  const { journal, secrets } = reporting;
  let tokens: number | undefined;
  const work = (signal: AbortSignal): unknown => {
    const context = { signal, attempt, idempotencyKey: idempotencyKeyOf(journal, step) };
    return step.work(context, (used) => {
      tokens = used;
    });
  };

  try {
    const output = stepResultJsonOf(await callWithinLimits(journal, step, over, work), secrets);
    throwIfNoRoomForOutput(journal, output);
    const isJson = output === undefined ? undefined : true;
    return { output, isJson, tokens, hasCompensation: step.compensate ? true : undefined };
  } catch (cause) {
    // Once the workflow is over, an error is most likely only the result of the abort, and is not worth a log line.
    if (over.aborted) return { error: toFailure(cause, secrets), tokens };
    return { error: logAndConvertError(reporting, cause, { step: step.name, attempt }, 'step_failed'), tokens };
  }
}

function idempotencyKeyOf({ summary: { id, startedAt } }: RunJournal, { name }: FunctionStep): string {
  return sha256(JSON.stringify([id, startedAt, name])).slice(0, IDEMPOTENCY_KEY_CHARS);
}

function callWithinLimits(
  journal: RunJournal,
  { timeoutMs, compensate }: FunctionStep,
  over: AbortSignal,
  work: (signal: AbortSignal) => unknown,
): Promise<unknown> {
  throwIfNoStepsLeft(journal);
  return withTimeLimit(journal, { timeoutMs, budgetMs: remainingTimeMs(journal), over }, async (signal) => {
    const working = Promise.resolve(work(signal));
    try {
      return await abortable(working, signal);
    } catch (error) {
      if (!compensate || !over.aborted) throw error;
      return withDeadline(COMPENSABLE_GRACE_MS, [journal.lease.signal], (grace) => abortable(working, grace));
    }
  });
}
