// Who may work on a run: the run's lease, and the decisions by which a worker claims, keeps and releases that lease.
import type { z } from 'zod';
import { emit, defineLeaseRules, refuse, unchanged } from '../../core/index.js';
import type { DecisionContext, LeaseInput, LeaseEndTrigger, Refusal } from '../../core/index.js';
import { RUNNER_AGENT_NAME } from '../agent/ownership.js';
import type { AgentRecord } from '../agent/state.js';
import { WORKERS_HELD_REFUSAL } from '../system/facts.js';
import type { RunChange, RunDecision } from './events.js';
import type { AgentFact } from './facts.js';
import type { ClaimRunInput, ReleaseRunInput } from './inputs.js';
import { ownPool } from './own-pool.js';
import { runStateOf, type RunningRun, type RunRecord } from './state.js';

const UNKNOWN_WORKFLOW = 'unknown_workflow';
const OLD_WORKER = 'old_worker';
const DECLINE_AFTER_MS = 5000;

export const runLease = defineLeaseRules<RunRecord, RunChange>({ grantedBy: 'claimed', end: endLease, describeLoss });

/** A run whose lease ends goes back to the queue. The event names the attempt that was interrupted, if any. */
function endLease({ attempt }: RunningRun, trigger: LeaseEndTrigger): RunChange {
  return { name: 'requeued', data: { trigger, cutShort: attempt ?? undefined } };
}

function describeLoss({ id, outcome }: RunRecord): string {
  if (!outcome) return `That lease does not hold ${id}`;
  return `That lease does not hold ${id}, which ${outcome === 'cancelled' ? 'was cancelled' : 'has ended'}`;
}

/** Whether an agent is paused, or is under a standing order to pause or stop. Its runs then begin no further step. */
export function areRunsOnHold(agent: Pick<AgentRecord, 'state' | 'standingOrder'> | undefined): boolean {
  return agent?.state === 'paused' || Boolean(agent?.standingOrder);
}

/** Grants a worker the lease on a queued run. */
export function claim(
  run: RunRecord,
  input: z.output<typeof ClaimRunInput>,
  context: DecisionContext<AgentFact & { workersHeld: boolean; throttleRefusal: Refusal | null }>,
): RunDecision {
  const { id } = run;
  const { worker, pool, ttlMs } = input;
  const { workersHeld, agent, throttleRefusal } = context.facts;

  const refusal = refuseIfMayNotWork(run, context);
  if (refusal) return refusal;
  if (run.pool !== pool) return refuse('other_pool', `${id} is for the pool ${run.pool}`);
  const state = runStateOf(run);
  if (state !== 'queued') return refuse('no_work', `${id} is ${state}, and waits for no worker`);
  const refusalOfWorker = refuseIfUnfitWorker(run, input);
  if (refusalOfWorker) return refusalOfWorker;
  if (workersHeld) return WORKERS_HELD_REFUSAL;

  // An order to resume needs a holder. An agent that has no process of its own gets its holder only through a claim on
  // one of its runs, so that claim is granted even while the runs are on hold.
  const needsWorkerAsHolder = agent?.name === RUNNER_AGENT_NAME && !agent.lease;
  if (agent && areRunsOnHold(agent) && !needsWorkerAsHolder) {
    return refuse('agent_held', `The agent ${agent.id} is ${agent.state}, so its runs are on hold`);
  }
  return throttleRefusal ?? emit({ name: 'claimed', data: { worker, ttlMs, via: context.via } }, run.origin);
}

/** A worker of an earlier protocol would ignore a blueprint's conditions and waits, and run every step at once. */
function refuseIfUnfitWorker(
  { id, flow }: RunRecord,
  { workflows = [], protocol = 1 }: z.output<typeof ClaimRunInput>,
): Refusal | null {
  if (flow.workflow && !workflows.includes(flow.workflow)) {
    return refuse(UNKNOWN_WORKFLOW, `${id} is a run of the workflow ${flow.workflow}, which this worker does not have`);
  }
  if (protocol >= flow.protocol) return null;
  return refuse(OLD_WORKER, `${id} needs version ${flow.protocol} of the worker protocol; upgrade this worker`);
}

/**
 * A worker that lacks a run's workflow claims the run anyway, so that the run can say why it is not moving. Another
 * worker may have the workflow, so the refusal is recorded only once the run has been queued for a while.
 */
export const recordsDecline = {
  reasons: [UNKNOWN_WORKFLOW, OLD_WORKER],
  decide(run: RunRecord, { input }: { input: unknown }, { nowMs }: DecisionContext): RunDecision {
    const isStranded = runStateOf(run) === 'queued' && nowMs - Date.parse(run.updatedAt) >= DECLINE_AFTER_MS;
    if (!isStranded || run.flow.declinedBy) return unchanged;
    const { worker } = input as z.output<typeof ClaimRunInput>;
    return emit({ name: 'declined', data: { worker } }, run.origin);
  },
};

type Decide<Run, Input, Facts> = (run: Run, input: Input, context: DecisionContext<Facts>) => RunDecision;

/** Wraps a decision so that it refuses every caller but the worker that holds the run. */
export function holderOnly<Input, Facts>(
  decide: Decide<RunningRun, Input, Facts>,
): Decide<RunRecord, Input & z.output<typeof LeaseInput>, Facts> {
  const decideIfHeld = runLease.whileHeld(decide);
  return (run, input, context) => refuseIfMayNotWork(run, context) ?? decideIfHeld(run, input, context);
}

/** Decides `heartbeat` and `upload`, which only check the lease, and append no event. */
export const checkLease = holderOnly(() => unchanged);

/** Puts the run back in the queue. */
export const release = holderOnly((run, { trigger }: Pick<z.output<typeof ReleaseRunInput>, 'trigger'>) => {
  // `cutShort` is the interrupted attempt. With any trigger but `report` the worker is between steps, so there is none.
  const cutShort = trigger === 'report' ? (run.attempt ?? undefined) : undefined;
  return emit({ name: 'requeued', data: { trigger, cutShort } }, run.lease);
});

/** An operator may act as a worker only for a blueprint's run that the operator started in its own pool. */
function refuseIfMayNotWork(
  { id, pool, startedBy, blueprint }: RunRecord,
  { role, caller }: DecisionContext,
): Refusal | null {
  if (role !== 'operator') return null;
  if (startedBy === caller && pool === ownPool(id) && blueprint) return null;
  const detail = `Only a worker may work on ${id}, unless you started it with \`wakeline run\``;
  return refuse('not_allowed', detail, 'forbidden');
}
