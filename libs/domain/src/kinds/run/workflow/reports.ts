// The decisions of the commands by which a worker opens a wait, lets go of a run that waits, and ends a workflow. A
// worker can safely send any of them again.
import type { z } from 'zod';
import { durationMsOf, emit, emitAll, isObject, jsonBytes, messageOf, refuse, unchanged } from '../../../core/index.js';
import type { Refusal } from '../../../core/index.js';
import type { RunError } from '../errors.js';
import { answerSchemaOf } from '../../blueprint/answer-schema.js';
import type { RunChange } from '../events.js';
import { holderOnly } from '../lease.js';
import { decideIfOutOfSequence, refuseIfNoStepMayRun } from '../reports.js';
import type { RunRecord } from '../state.js';
import type { FinishInput, SuspendInput, UnwindInput, WaitInput } from './inputs.js';

/** @limit runs A run's sleeps, signals, approvals and children that are open at once. */
const MAX_OPEN_WAITS = 1000;
/** @limit runs Those open waits together, with their questions and schemas. */
const MAX_OPEN_WAITS_BYTES = 320 * 1024;

/** @limit runs The runs above a child: its parent, that run's parent, and so on. */
const MAX_DEPTH = 32;

/** The field of `wait` that each kind of wait can't do without. A child may have a blueprint in place of a workflow. */
const REQUIRED_FIELDS = { sleep: 'duration', signal: 'signal', approval: 'question', child: 'workflow' } as const;

type Report<Schema extends z.ZodType> = Omit<z.output<Schema>, 'lease'>;

/** Opens a wait. If the wait is for a signal that has come already, the same append ends it. */
export const beginWait = holderOnly((run, input: Report<typeof WaitInput>, { nowMs }) => {
  const { sequence, duration, ...wait } = input;
  const { flow } = run;
  // The worker learns of a cancel from the events, and has no use for the wait then.
  if (flow.unwinding) return unchanged;
  const refusalOrRetry =
    decideIfOutOfSequence(run, sequence) ??
    refuseIfNoStepMayRun(run) ??
    refuseIfInvalidWait(input) ??
    refuseIfNoRoom(run, wait);
  if (refusalOrRetry) return refusalOrRetry;

  const until = duration === undefined ? undefined : new Date(nowMs + durationMsOf(duration)).toISOString();
  const awaited = { name: 'awaited', data: { ...wait, until } } as const;
  const keptSignal = flow.signals.find(({ name }) => name === wait.signal);
  if (!keptSignal) return emit(awaited, run.lease);

  const resolved = { name: 'resolved', data: { step: wait.step, kind: wait.kind, value: keptSignal.value } } as const;
  return emitAll<RunChange>([awaited, resolved], run.lease);
});

function refuseIfInvalidWait(input: Report<typeof WaitInput>): Refusal | null {
  const { kind, signal, duration, schema } = input;
  const invalid = (detail: string): Refusal => refuse('bad_wait', detail, 'validation');
  const requiredField = kind === 'child' && input.blueprint ? 'blueprint' : REQUIRED_FIELDS[kind];
  if (input[requiredField] === undefined) return invalid(`${requiredField} is required for a ${kind}`);
  if (kind !== 'signal' && signal !== undefined) return invalid('signal is only for a signal');
  if (kind === 'child' && duration !== undefined) return invalid('duration is not for a child');

  if (input.blueprint && !isObject(JSON.parse(input.input ?? '{}'))) {
    return invalid("A blueprint's context must be an object");
  }

  try {
    if (schema !== undefined) answerSchemaOf(schema);
    return null;
  } catch (error) {
    return invalid(`schema can't be used to check an answer: ${messageOf(error)}`);
  }
}

function refuseIfNoRoom({ id, flow }: RunRecord, { step, kind }: Pick<WaitInput, 'step' | 'kind'>): Refusal | null {
  const { waits, depth } = flow;
  if (kind === 'child' && depth >= MAX_DEPTH) {
    return refuse('too_deep', `${id} has ${MAX_DEPTH} runs above it, so it may start no child`);
  }
  if (waits.some((wait) => wait.step === step)) return refuse('exists', `${id} waits for ${step} already`);
  if (waits.length < MAX_OPEN_WAITS && jsonBytes(waits) < MAX_OPEN_WAITS_BYTES) return null;
  const limit = `${MAX_OPEN_WAITS} waits of ${MAX_OPEN_WAITS_BYTES / 1024} KiB in all`;
  return refuse('too_many_waits', `A run may have ${limit} open at once; begin them in batches`);
}

/** A wait may have ended since the worker last read the run. The worker must then read on, or nothing would wake it. */
export const suspend = holderOnly((run, { revision }: Report<typeof SuspendInput>) => {
  if (revision !== run.revision) return unchanged;
  if (run.flow.waits.length === 0) return refuse('no_wait', `${run.id} waits for nothing, so nothing would wake it`);
  return emit({ name: 'suspended', data: {} }, run.lease);
});

/** Records that the workflow has failed, before its worker undoes anything. An earlier cancel stands. */
export const unwind = holderOnly((run, { error }: Report<typeof UnwindInput>) => {
  if (run.blueprint) return refuseBlueprintRun(run);
  if (run.flow.unwinding) return unchanged;
  return emit({ name: 'unwinding', data: { outcome: 'failed', error: runErrorOf(error) } }, run.lease);
});

/** Ends the run. Nothing changes if a cancel came that the worker has not seen, since the worker must unwind first. */
export const finish = holderOnly((run, { output, error, hasUnwound }: Report<typeof FinishInput>) => {
  if (run.blueprint) return refuseBlueprintRun(run);
  const { unwinding } = run.flow;
  if (unwinding && !hasUnwound) return unchanged;

  const result = error
    ? { outcome: 'failed' as const, error: runErrorOf(error) }
    : { outcome: 'succeeded' as const, output };
  return emit({ name: 'terminated', data: { from: run.phase, ...(unwinding ?? result) } }, run.lease);
});

function runErrorOf({ step, ...failure }: z.output<typeof UnwindInput>['error']): RunError {
  return { phase: 'executing', step: step ?? null, ...failure };
}

function refuseBlueprintRun({ id }: RunRecord): Refusal {
  return refuse('not_a_workflow', `${id} is a run of a blueprint, which ends with advance`);
}
