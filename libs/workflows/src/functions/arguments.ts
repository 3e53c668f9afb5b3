// The schemas of the arguments of `run`'s methods. A workflow may be written in JavaScript, where nothing else would
// catch an argument of the wrong form.
import { durationBetween, intBetween, isObject, ThrottleRule, WaitDuration } from '@wakeline/domain';
import { z } from 'zod';
import type { FunctionStep } from './function-step.js';

export const StepPolicy = z.strictObject({
  retries: intBetween(0, 1_000_000).default(0),
  backoff: durationBetween(0, '366d').default(500),
  // A timer of Node's can't wait for much longer.
  timeout: durationBetween(1, '24d').default('10m'),
  compensate: z
    .custom<FunctionStep['compensate']>((value) => typeof value === 'function', 'must be a function')
    .optional(),
});

export const Work = z.custom((value) => typeof value === 'function', 'must be a function, as in () => fetch(url)');
export const SignalOptions = z.strictObject({ timeout: WaitDuration.optional() });
export const ApprovalSettings = z.strictObject({
  question: z.string(),
  schema: z.custom((value) => isObject(value) && '_zod' in value, 'must be a schema of zod 4').optional(),
  approvers: z.array(z.string()).optional(),
  timeout: WaitDuration.optional(),
});
export const ChildWorkflow = z.custom(
  (value) => isObject(value) && 'run' in value,
  'must come from workflow(name, function)',
);
export const ChildSettings = z.strictObject({ throttle: ThrottleRule.optional() });
