import { SpanStatusCode, trace, type Span } from '@opentelemetry/api';
import type { FailureDetails } from '@wakeline/domain';
import type { RetryPolicy } from './retries.js';
import type { Attempt } from './run-history.js';

export const CANCELLED: FailureDetails = { reason: 'cancelled', message: 'The run was over before the step ended' };

/** What an attempt adds to its report. It has an `error` if the attempt failed. */
export type AttemptResult = Pick<
  Attempt,
  'input' | 'output' | 'isJson' | 'error' | 'fingerprint' | 'reads' | 'tokens' | 'hasCompensation'
> & { status?: 'reused' | 'skipped' };

export type TimedResult = AttemptResult & Pick<Attempt, 'startedAt' | 'durationMs'>;

/** How a step is recorded. */
export interface StepIdentity {
  ref: Pick<Attempt, 'step' | 'index' | 'skill' | 'item'>;
  policy: RetryPolicy;
  /** Names the step that follows, for the report of an attempt after which the run continues. */
  describeNextStep?(): Pick<Attempt, 'nextStep' | 'nextSkill'>;
  /** Runs after each attempt is recorded, and before any other step's attempt is recorded. */
  afterAttempt?(): Promise<void>;
}

/** A step as the engine runs it. A blueprint's skill, a workflow's function and a compensation are all such steps. */
export interface StepDefinition extends StepIdentity {
  /** Set if another step may be waiting for this step. The run then can't be given back before this step. */
  isNested?: boolean | undefined;
  /** What a person must approve before the step's first attempt, if anything. */
  approvalQuestion?(): string | undefined;
  beforeAttempt?(attempt: number): Promise<unknown>;
  /** Makes one attempt. A failure is returned, and is not thrown. `over` aborts if the run no longer needs the step. */
  attempt(attempt: number, over: AbortSignal): Promise<AttemptResult>;
}

/** Makes one attempt at a step, in a span of its own, and times it. */
export function attemptInSpan(
  runId: string,
  definition: StepDefinition,
  attempt: number,
  over: AbortSignal,
): Promise<TimedResult> {
  const { step, skill } = definition.ref;
  const attributes = { 'wakeline.run': runId, 'wakeline.skill': skill, 'wakeline.attempt': attempt };

  return trace.getTracer('wakeline').startActiveSpan(`step ${step}`, { attributes }, async (span: Span) => {
    const startedAt = new Date().toISOString();
    const startedMs = performance.now();
    try {
      const result = await definition.attempt(attempt, over);
      const error = result.error && over.aborted ? CANCELLED : result.error;
      if (error) span.setAttribute('error.type', error.reason).setStatus({ code: SpanStatusCode.ERROR });
      return { ...result, error, startedAt, durationMs: roundToHundredths(performance.now() - startedMs) };
    } finally {
      span.end();
    }
  });
}

export function statusOf({ status, error }: AttemptResult): Attempt['status'] {
  if (!error) return status ?? 'succeeded';
  return error === CANCELLED ? 'cancelled' : 'failed';
}

function roundToHundredths(value: number): number {
  return Math.round(value * 100) / 100;
}
