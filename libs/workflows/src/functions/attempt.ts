import { SpanStatusCode, trace, type Span } from '@opentelemetry/api';
import type { FailureDetails, StepReport } from '@wakeline/domain';
import { abortable, withDeadline } from '@wakeline/sdk';
import { elapsedMs, sha256 } from '@wakeline/worker';
import { logAndConvertError } from '../runs/claimed-run.js';
import { budgetSpentError } from '../runs/failures.js';
import { withTimeLimit } from '../steps/time-limit.js';
import type { Execution } from './execution.js';
import { stepResultJsonOf } from './stored-json.js';
import type { StepContext } from './workflow.js';

const IDEMPOTENCY_KEY_CHARS = 32;
/** A step with a compensation gets this long to end after its signal has aborted, since it may still take effect. */
const COMPENSABLE_GRACE_MS = 5000;

export const CANCELLED: FailureDetails = { reason: 'cancelled', message: 'The run was over before the step ended' };

/** A step as the engine runs it. Model calls, tool calls and compensations are such steps too. */
export interface StepDefinition extends Pick<StepReport, 'step' | 'index' | 'skill'> {
  /** The work reports its model tokens to `countTokens`. */
  work(context: StepContext, countTokens: (tokens: number) => void): unknown;
  retries: number;
  backoffMs: number;
  timeoutMs: number;
  compensate?: ((result: never, context: StepContext) => unknown) | undefined;
}

export interface AttemptOutcome extends Pick<StepReport, 'status' | 'error' | 'tokens' | 'startedAt' | 'durationMs'> {
  output?: string | undefined;
}

/** Makes one attempt at a step, in a span of its own. A failure is returned, and is not thrown. */
export function attemptStep(
  execution: Execution,
  definition: StepDefinition,
  attempt: number,
): Promise<AttemptOutcome> {
  const { journal, secrets, over } = execution;
  const { step, skill } = definition;
  const startedAt = new Date().toISOString();
  const startedMs = performance.now();
  let tokens: number | undefined;
  const countTokens = (used: number): void => {
    tokens = used;
  };

  async function attemptInSpan(span: Span): Promise<AttemptOutcome> {
    try {
      const result = await callWithinLimits(execution, definition, attempt, countTokens);
      const output = stepResultJsonOf(result, secrets);
      return { status: 'succeeded', output, tokens, startedAt, durationMs: elapsedMs(startedMs) };
    } catch (cause) {
      const isCancelled = over.aborted && skill !== 'compensation';
      const error = isCancelled ? CANCELLED : logAndConvertError(execution, cause, { step, attempt }, 'step_failed');
      span.setAttribute('error.type', error.reason).setStatus({ code: SpanStatusCode.ERROR });
      return {
        status: isCancelled ? 'cancelled' : 'failed',
        error,
        tokens,
        startedAt,
        durationMs: elapsedMs(startedMs),
      };
    } finally {
      span.end();
    }
  }

  const attributes = { 'wakeline.run': journal.summary.id, 'wakeline.skill': skill, 'wakeline.attempt': attempt };
  return trace.getTracer('wakeline').startActiveSpan(`step ${step}`, { attributes }, attemptInSpan);
}

/** A compensation runs when the workflow is over, and must run even if the run has used up its budget. */
function callWithinLimits(
  { journal, over }: Execution,
  definition: StepDefinition,
  attempt: number,
  countTokens: (tokens: number) => void,
): Promise<unknown> {
  const { step, skill, timeoutMs, compensate } = definition;
  const { id, startedAt, usage, budget } = journal.summary;
  const isCompensation = skill === 'compensation';
  if (!isCompensation && usage.steps >= (budget.steps ?? Infinity)) throw budgetSpentError(journal.summary, 'steps');

  const idempotencyKey = sha256(JSON.stringify([id, startedAt, step])).slice(0, IDEMPOTENCY_KEY_CHARS);
  const budgetMs = isCompensation ? Infinity : journal.remainingBudgetMs;
  return withTimeLimit(journal, { timeoutMs, budgetMs }, (timeLimit) =>
    withDeadline(Infinity, [timeLimit, isCompensation ? undefined : over], async (signal) => {
      const working = Promise.resolve(definition.work({ signal, idempotencyKey, attempt }, countTokens));
      try {
        return await abortable(working, signal);
      } catch (error) {
        if (!compensate || !over.aborted || timeLimit.aborted) throw error;
        return withDeadline(COMPENSABLE_GRACE_MS, [timeLimit], (grace) => abortable(working, grace));
      }
    }),
  );
}
