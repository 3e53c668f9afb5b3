// The decisions of the commands by which a run's worker reports its work. The worker chooses what to do next, and these
// decisions only keep its reports in order and under one lease. A report that is recorded already changes nothing,
// so a worker can safely send any report again.
import type { z } from 'zod';
import { emit, refuse, unchanged, type DecisionContext, type Refusal } from '../../core/index.js';
import type { ModelCallReport, RunData, RunDecision } from './events.js';
import type { AgentFact } from './facts.js';
import type { SequencedReportInput } from './inputs.js';
import { areRunsOnHold, holderOnly } from './lease.js';
import type { Phase } from './phases.js';
import type { RunRecord } from './state.js';

type Sequenced<Data> = Data & Pick<z.output<typeof SequencedReportInput>, 'sequence'>;

export const recordPlan = holderOnly((run, data: RunData<'planned'>) => {
  const refusal = refuseIfNotInPhase(run, 'planning');
  if (refusal) return refusal;
  const hasPlan = run.stepCount !== null;
  return hasPlan ? unchanged : emit({ name: 'planned', data }, run.lease);
});

/** No attempt begins while the run's agent is paused or stopped. The field `held` of the reply tells the worker so. */
export const beginAttempt = holderOnly((run, data: RunData<'began'>, { facts }: DecisionContext<AgentFact>) => {
  if (run.attempt || isAttemptRecorded(run, data) || areRunsOnHold(facts.agent)) return unchanged;
  return refuseIfNotNextAttempt(run, data) ?? emit({ name: 'began', data }, run.lease);
});

/** Records an attempt's result. An attempt that is recorded already changes nothing, however late the retry comes. */
export const recordAttempt = holderOnly((run, data: RunData<'attempted'>) => {
  if (data.next !== 'continue' && !data.error) {
    return refuse('no_error', `error is required to ${data.next}`, 'validation');
  }
  return decideIfAttemptIsNotNext(run, data) ?? emit({ name: 'attempted', data }, run.lease);
});

/** An attempt that has a number may be at any step. An attempt without a number must be the plan's next. */
function decideIfAttemptIsNotNext(run: RunRecord, data: RunData<'attempted'>): RunDecision | null {
  if (data.sequence !== undefined) return decideIfOutOfSequence(run, data.sequence) ?? refuseIfNoStepMayRun(run);
  if (!run.blueprint) return refuse('no_sequence', "sequence is required for a workflow's step", 'validation');
  return isAttemptRecorded(run, data) ? unchanged : refuseIfNotNextAttempt(run, data);
}

/** Records a model call. The call's tokens count once, however late a retry comes. */
export const recordModelCall = holderOnly(
  (run, { sequence, ...data }: Sequenced<ModelCallReport>, { facts }: DecisionContext<{ isCallRecorded: boolean }>) => {
    const outOfSequence = decideIfOutOfSequence(run, sequence);
    if (outOfSequence) return outOfSequence;
    if (facts.isCallRecorded) return unchanged;
    return emit({ name: 'called', data: { phase: run.phase, ...data } }, run.lease);
  },
);

export const recordWarning = holderOnly((run, { sequence, ...data }: Sequenced<RunData<'warned'>>) => {
  return decideIfOutOfSequence(run, sequence) ?? emit({ name: 'warned', data }, run.lease);
});

/** Makes the run wait for a person's answer, which also ends the worker's lease. */
export const askPerson = holderOnly((run, data: RunData<'asked'>) => {
  return refuseIfWorkflow(run) ?? refuseIfNoStepMayRun(run) ?? emit({ name: 'asked', data }, run.lease);
});

export const recordReflection = holderOnly((run, data: RunData<'reflected'>) => {
  const refusal = refuseIfNotInPhase(run, 'reflecting');
  if (refusal) return refusal;
  return run.verdict ? unchanged : emit({ name: 'reflected', data }, run.lease);
});

/** `stepsDone` is also the index of the present step, and `attempts` counts that step's recorded attempts. */
function isAttemptRecorded({ stepsDone, attempts }: RunRecord, { index, attempt }: RunData<'began'>): boolean {
  return index < stepsDone || (index === stepsDone && attempt <= attempts);
}

function refuseIfNotNextAttempt(run: RunRecord, { index, attempt }: RunData<'began'>): Refusal | null {
  const { id, stepsDone, stepCount, attempts, error } = run;
  const hasNoStepLeft = Boolean(error) || stepsDone === stepCount;
  const isAhead = index > stepsDone || attempt > attempts + 1;
  if (hasNoStepLeft || isAhead) {
    return refuse('out_of_order', `${id} has not come to attempt ${attempt} of step ${index}`);
  }
  return refuseIfNotInPhase(run, 'executing');
}

/**
 * A report whose number the run has passed is a retry, and changes nothing. A report that skips a number is refused.
 * Returns null for the next report, and for a report that has no number.
 */
export function decideIfOutOfSequence(run: RunRecord, sequence: number | undefined): RunDecision | null {
  const expected = run.sequence + 1;
  if (sequence === undefined || sequence === expected) return null;
  if (sequence < expected) return unchanged;
  return refuse('out_of_order', `sequence must be ${expected} for the next report on ${run.id}, not ${sequence}`);
}

/** Steps run in the phase `executing`. The steps of `onFailure` run later, once the reflection has failed the run. */
export function refuseIfNoStepMayRun({ id, phase, verdict }: RunRecord): Refusal | null {
  const mayRun = phase === 'executing' || (phase === 'reflecting' && verdict?.outcome === 'failed');
  return mayRun ? null : refuse('invalid_transition', `${id} is ${phase}, not executing`);
}

function refuseIfWorkflow({ id, blueprint }: RunRecord): Refusal | null {
  return blueprint ? null : refuse('not_a_blueprint', `${id} is a run of a workflow, and this is only for blueprints`);
}

function refuseIfNotInPhase(run: RunRecord, requiredPhase: Phase): Refusal | null {
  if (run.phase === requiredPhase) return refuseIfWorkflow(run);
  return refuse('invalid_transition', `${run.id} is ${run.phase}, not ${requiredPhase}`);
}
