import type { z } from 'zod';
import { emit, Held, refuse, unchanged, type Context, type Decision, type Refusal } from '../../core/index.js';
import { RUNNER } from '../agent/ownership.js';
import type { AgentRecord } from '../agent/state.js';
import { WORKERS_HELD } from '../system/facts.js';
import { ownPool } from './decisions.js';
import type { Called, Failure, RunChange, RunData } from './events.js';
import type { Advance, Claim, Numbered, Release } from './inputs.js';
import { runLease } from './lease.js';
import { isBefore, nextPhase, type Phase } from './phases.js';
import { provenanceOf, runStateOf, type RunningRun, type RunRecord } from './state.js';

type Outcome = Decision<RunChange>;
export type AgentFact = { agent: AgentRecord | undefined };
type Decide<Run, Input, Facts> = (run: Run, input: Input, now: Context<Facts>) => Outcome;
type Holding = z.output<typeof Held>;
type Sequenced<Data> = Data & Pick<z.output<typeof Numbered>, 'sequence'>;

/** Whether an agent's runs must begin no further step. */
export function holdsRuns(agent: Pick<AgentRecord, 'state' | 'standingOrder'> | undefined): boolean {
  return agent?.state === 'paused' || Boolean(agent?.standingOrder);
}

export function claim(
  run: RunRecord,
  { worker, pool, ttlMs }: z.output<typeof Claim>,
  now: Context<AgentFact & { workersHeld: boolean }>,
): Outcome {
  const { id } = run;
  const { workersHeld, agent } = now.facts;
  const barred = ifNotWorker(run, now);
  if (barred) return barred;
  if (run.pool !== pool) return refuse('other_pool', `${id} is for the pool ${run.pool}`);
  if (runStateOf(run) !== 'queued') return refuse('no_work', `${id} is ${runStateOf(run)}, and waits for no worker`);
  if (workersHeld) return WORKERS_HELD;
  // An order to resume needs a holder, so an agent of ours that has none gets one by this claim.
  if (agent && holdsRuns(agent) && (agent.lease || agent.name !== RUNNER))
    return refuse('agent_held', `The agent ${agent.id} is ${agent.state}, which holds its runs`);
  return emit({ name: 'claimed', data: { worker, ttlMs, via: now.via } }, run.origin);
}

/** Makes a decision that only the worker that holds the run may ask for. */
function asHolder<Input, Facts>(decide: Decide<RunningRun, Input, Facts>): Decide<RunRecord, Input & Holding, Facts> {
  const decideIfHeld = runLease.whileHeld(decide);
  return (run, input, now) => ifNotWorker(run, now) ?? decideIfHeld(run, input, now);
}

export const hold = asHolder(() => unchanged);

export const release = asHolder((run, { trigger }: Pick<z.output<typeof Release>, 'trigger'>) => {
  // With any other trigger the worker says that it is between steps.
  const cutShort = trigger === 'report' ? (run.attempt ?? undefined) : undefined;
  return emit({ name: 'requeued', data: { trigger, cutShort } }, run.lease);
});

/** An impossible move is refused as such, even under a lease that has ended. */
export function advance(run: RunRecord, input: z.output<typeof Advance>, now: Context): Outcome {
  const illegal = earlyFailure(run, input) ? undefined : whyNotAdvance(run, input.to);
  if (illegal) return refuse('invalid_transition', `${run.id} is ${run.phase}; ${illegal}`);
  return enterPhase(run, input, now);
}

type Move = Omit<z.output<typeof Advance>, 'lease'>;

/** A run may fail straight to terminated only before it executes. */
function earlyFailure({ phase }: RunRecord, { to, error }: Move): Failure | undefined {
  return to === 'terminated' && isBefore(phase, 'executing') ? error : undefined;
}

const enterPhase = asHolder((run, move: Move) => emit(changeFor(run, move), run.lease));

function changeFor(run: RunningRun, move: Move): RunChange {
  const { to, agentHash = 'unknown', inherits, memories = [], working } = move;
  const provenance = provenanceOf(run);
  if (to === 'loaded') return { name: to, data: { agentHash, memories, inherits } };
  if (to === 'persisted' && provenance) return { name: to, data: { memories, provenance } };
  if (to !== 'terminated') return { name: to as 'planning', data: {} };
  const failure = earlyFailure(run, move);
  const data = {
    from: run.phase,
    outcome: run.verdict?.outcome ?? 'failed',
    error: failure ? { phase: run.phase, step: null, ...failure } : (run.error ?? undefined),
    working: run.persistent && !failure ? working : undefined,
  };
  return { name: to, data };
}

function whyNotAdvance({ phase, stepCount, stepsDone, error, verdict }: RunRecord, to: Phase): string | undefined {
  const next = nextPhase(phase);
  if (to !== next) return next ? `it can become ${next}, not ${to}` : 'it moves no more';
  if (to === 'executing' && stepCount === null) return 'it has no plan to execute';
  if (to === 'reflecting' && !error && stepsDone !== stepCount)
    return `it has done ${stepsDone} of its ${stepCount} steps`;
  return to === 'persisted' && !verdict ? 'it has no reflection to persist' : undefined;
}

export const plan = asHolder((run, data: RunData<'planned'>) => {
  const barred = ifNotIn(run, 'planning');
  if (barred) return barred;
  return run.stepCount === null ? emit({ name: 'planned', data }, run.lease) : unchanged;
});

/** No attempt begins while the run's agent is paused or stopped. The reply tells the worker so. */
export const begin = asHolder((run, data: RunData<'began'>, { facts }: Context<AgentFact>) => {
  if (run.attempt || isReported(run, data) || holdsRuns(facts.agent)) return unchanged;
  return ifNotDue(run, data) ?? emit({ name: 'began', data }, run.lease);
});

/** An attempt that is there already changes nothing, however long ago it came. */
export const attempt = asHolder((run, data: RunData<'attempted'>) => {
  if (isReported(run, data)) return unchanged;
  if (data.next !== 'continue' && !data.error)
    return refuse('no_error', `error is required to ${data.next}`, 'validation');
  return ifNotDue(run, data) ?? emit({ name: 'attempted', data }, run.lease);
});

function isReported({ stepsDone, attempts }: RunRecord, { index, attempt }: RunData<'began'>): boolean {
  return index < stepsDone || (index === stepsDone && attempt <= attempts);
}

function ifNotDue(run: RunRecord, { index, attempt }: RunData<'began'>): Refusal | null {
  const { id, stepsDone, stepCount, attempts, error } = run;
  if (error || stepsDone === stepCount || index > stepsDone || attempt > attempts + 1)
    return refuse('out_of_order', `${id} has not come to attempt ${attempt} of step ${index}`);
  return ifNotIn(run, 'executing');
}

/** A call's tokens count once, however late a repeat comes. */
export const call = asHolder((run, report: Sequenced<Called>, { facts }: Context<{ isCallRecorded: boolean }>) => {
  const { sequence, ...data } = report;
  const barred = ifNotNext(run, sequence);
  if (barred) return barred;
  if (facts.isCallRecorded) return unchanged;
  return emit({ name: 'called', data: { phase: run.phase, ...data } }, run.lease);
});

export const warn = asHolder((run, { sequence, ...data }: Sequenced<RunData<'warned'>>) => {
  return ifNotNext(run, sequence) ?? emit({ name: 'warned', data }, run.lease);
});

/** A report whose number the run has passed is a repeat, and one that skips a number is refused. */
function ifNotNext({ id, sequence: last }: RunRecord, sequence: number | undefined): Outcome | null {
  if (sequence === undefined || sequence === last + 1) return null;
  if (sequence <= last) return unchanged;
  return refuse('out_of_order', `sequence must be ${last + 1} for the next report on ${id}, not ${sequence}`);
}

export const ask = asHolder((run, data: RunData<'asked'>) => {
  return ifNotIn(run, 'executing') ?? emit({ name: 'asked', data }, run.lease);
});

export const reflect = asHolder((run, data: RunData<'reflected'>) => {
  const barred = ifNotIn(run, 'reflecting');
  if (barred) return barred;
  return run.verdict ? unchanged : emit({ name: 'reflected', data }, run.lease);
});

/** An operator is a worker only for a run that it started in that run's own pool. */
function ifNotWorker({ id, pool, startedBy }: RunRecord, { role, caller }: Context): Refusal | null {
  if (role !== 'operator' || (startedBy === caller && pool === ownPool(id))) return null;
  return refuse(
    'not_allowed',
    `Only a worker may work on ${id}, unless you started it with \`wakeline run\``,
    'forbidden',
  );
}

function ifNotIn({ id, phase }: RunRecord, wanted: Phase): Refusal | null {
  return phase === wanted ? null : refuse('invalid_transition', `${id} is ${phase}, not ${wanted}`);
}
