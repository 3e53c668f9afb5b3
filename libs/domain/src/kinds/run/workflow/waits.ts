// The decisions that end a run's waits from outside: a signal, a person's answer, and the passing of time.
import type { z } from 'zod';
import { emit, jsonBytes, messageOf, quote, refuse, validate } from '../../../core/index.js';
import type { DecisionContext, Refusal, Timer } from '../../../core/index.js';
import { answerSchemaOf } from '../../blueprint/answer-schema.js';
import { rejectionBy } from '../errors.js';
import type { RunChange, RunData, RunDecision } from '../events.js';
import type { ApproveInput } from '../inputs.js';
import type { RunRecord } from '../state.js';
import type { SignalInput } from './inputs.js';
import type { OpenWait } from './state.js';

/** @limit runs The signals that a run keeps until it waits for them. */
const MAX_KEPT_SIGNALS = 100;
/** @limit runs Those signals together. */
const MAX_KEPT_SIGNALS_BYTES = 256 * 1024;
const MAX_STEPS_IN_REFUSAL = 20;

type WaitResult = Omit<RunData<'resolved'>, 'step' | 'kind'>;

export function resolveWait(run: RunRecord, { step, kind }: OpenWait, result: WaitResult): RunDecision {
  return emit({ name: 'resolved', data: { step, kind, ...result } }, run.origin);
}

/** Gives a signal to the oldest wait for it, or keeps the signal if there is no such wait. */
export function signal(run: RunRecord, input: z.output<typeof SignalInput>): RunDecision {
  const { id, flow, outcome } = run;
  if (outcome || flow.unwinding) return refuse('ended', `${id} has ended or is ending, and takes no more signals`);

  const { name } = input;
  const value = JSON.stringify(input.value) as string | undefined;
  const wait = flow.waits.find((wait) => wait.signal === name);
  if (wait) return resolveWait(run, wait, { value });

  const kept = [...flow.signals, { name, value }];
  if (flow.signals.length > 0 && (kept.length > MAX_KEPT_SIGNALS || jsonBytes(kept) > MAX_KEPT_SIGNALS_BYTES)) {
    const limit = `${MAX_KEPT_SIGNALS} signals of ${MAX_KEPT_SIGNALS_BYTES / 1024} KiB in all`;
    return refuse('too_many_signals', `${id} keeps at most ${limit} that it does not wait for; send this again later`);
  }
  return emit({ name: 'signalled', data: { name, value } }, run.origin);
}

/** Decides `approve` and `reject` for a wait. A run may wait for several approvals at once. */
export function answerApproval(
  verdict: 'approved' | 'rejected',
  run: RunRecord,
  { step, note, answer }: z.output<typeof ApproveInput>,
  { caller }: DecisionContext,
): RunDecision {
  const wait = findApproval(run, step);
  if ('outcome' in wait) return wait;
  if (wait.approvers && !wait.approvers.includes(caller)) {
    return refuse('not_an_approver', `Only ${wait.approvers.join(', ')} may answer ${quote(wait.step)}`, 'forbidden');
  }

  if (verdict === 'rejected') {
    const person = caller === 'unauthenticated' ? undefined : caller;
    return resolveWait(run, wait, { error: rejectionBy(person, note), note });
  }
  return refuseIfWrongAnswer(wait, answer) ?? resolveWait(run, wait, { value: JSON.stringify(answer), note });
}

function findApproval({ id, phase, flow }: RunRecord, step: string | undefined): OpenWait | Refusal {
  const approvals = flow.waits.filter(({ kind }) => kind === 'approval');
  const [oldest] = approvals;
  if (!oldest) return refuse('no_question', `${id} is ${phase}, and waits for no person`);

  const shownSteps = approvals.slice(0, MAX_STEPS_IN_REFUSAL).map((wait) => wait.step);
  const steps = shownSteps.join(', ');
  if (step === undefined) {
    return approvals.length === 1 ? oldest : refuse('which_step', `step must be one of ${steps}`, 'validation');
  }
  return (
    approvals.find((wait) => wait.step === step) ?? refuse('other_step', `${id} waits at ${steps}, not at ${step}`)
  );
}

function refuseIfWrongAnswer({ step, schema }: OpenWait, answer: unknown): Refusal | null {
  if (schema === undefined) {
    return answer === undefined ? null : refuse('bad_answer', `${quote(step)} takes no answer`, 'validation');
  }
  try {
    validate(answerSchemaOf(schema), answer, 'answer');
    return null;
  } catch (error) {
    return refuse('bad_answer', messageOf(error), 'validation');
  }
}

/** A sleep ends at its time. A signal or an approval times out then, unless it has come first. */
export function timers(run: RunRecord): Timer<RunChange>[] {
  return run.flow.waits.flatMap((wait) => {
    const { kind, until } = wait;
    if (until === undefined) return [];
    const error = kind === 'sleep' ? undefined : { reason: 'timeout', message: `No ${kind} came by ${until}` };
    return { dueMs: Date.parse(until), decide: () => resolveWait(run, wait, { error }) };
  });
}
