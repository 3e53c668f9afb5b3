// The commands that pass between a run and its children. A parent starts each child, and cancels the children that
// are left when it ends or unwinds. A child tells its parent of its outcome.
import { catchRefusal, DEFAULT_POOL, emit, shorten, unchanged } from '../../../core/index.js';
import type { Effects, InternalCommand, Outbox, OutboxItem } from '../../../core/index.js';
import { contextInput, parseWithLiterals } from '../../blueprint/literal.js';
import type { FailureDetails } from '../errors.js';
import type { RunData, RunDecision } from '../events.js';
import { cancelUnlessEnded } from '../operator-decisions.js';
import { ownPool } from '../own-pool.js';
import { startOnce, type RunStart } from '../start.js';
import { RUN, type RunRecord } from '../state.js';
import type { ParentRef } from './events.js';
import type { OpenWait } from './state.js';
import { resolveWait } from './waits.js';

type ChildTask = { action: RunData<'dispatched'>['action']; wait: OpenWait; child: NonNullable<OpenWait['child']> };
type Task = ChildTask | { action: 'report'; parent: ParentRef };

/** `error` says why the other run refused the command. */
export type Receipt = Task & { error?: FailureDetails };

/** A late repeat finds that the wait is over, because a name is never used again within a run. */
const reportOutcome: InternalCommand<RunRecord, Omit<RunData<'resolved'>, 'kind'>> = {
  verb: 'resolve',
  decide(parent, { step, ...result }) {
    const wait = parent.flow.waits.find((wait) => wait.step === step);
    return wait ? resolveWait(parent, wait, result) : unchanged;
  },
};

export const familyOutbox: Outbox<RunRecord, Task & OutboxItem, Receipt> = { pendingItems, deliver, settle };

function pendingItems({ flow, outcome, updatedAt }: RunRecord): (Task & OutboxItem)[] {
  const dueMs = Date.parse(updatedAt);
  const items: (Task & OutboxItem)[] = flow.waits.flatMap((wait) => {
    const { child } = wait;
    const action = child && nextActionOf(child);
    return action ? { action, wait, child, key: `${action} ${child.run}`, dueMs } : [];
  });

  // A run that cancels children reports after them, so its parent knows that the whole subtree has ended.
  const owesReport = outcome !== null && flow.waits.length === 0 && !flow.hasReportedToParent;
  if (flow.parent && owesReport) items.push({ action: 'report', parent: flow.parent, key: 'report', dueMs });
  return items;
}

/** Another replica may be starting the child just now. So even a child that is no longer wanted is started first. */
function nextActionOf({ lastAction, isUnwanted }: ChildTask['child']): ChildTask['action'] | undefined {
  if (lastAction === null) return 'start';
  return isUnwanted && lastAction === 'start' ? 'cancel' : undefined;
}

async function deliver(task: Task, run: RunRecord, effects: Effects): Promise<Receipt> {
  try {
    await send(task, run, effects);
    return task;
  } catch (error) {
    return { ...task, error: { reason: 'child_failed', message: shorten(catchRefusal(error).message) } };
  }
}

function send(task: Task, run: RunRecord, effects: Effects): Promise<unknown> {
  if (task.action === 'report') {
    return effects.send(RUN, task.parent.run, reportOutcome, { step: task.parent.step, ...resultOf(run) });
  }

  const { action, wait, child } = task;
  if (action === 'cancel') {
    return effects.send(RUN, child.run, cancelUnlessEnded, { reason: `Its parent ${run.id} no longer waits for it` });
  }

  return effects.send(RUN, child.run, startOnce, { ...childStartOf(run, wait), cause: child.cause });
}

function childStartOf({ id, agent, pool, rcId, budget, usage, flow, startedBy }: RunRecord, wait: OpenWait): RunStart {
  const { workflow, blueprint, input, throttle, step } = wait;
  // A workflow works for its parent's agent. A blueprint names its own agent, whose memories it needs.
  const source = blueprint
    ? { blueprint, ...contextInput(parseWithLiterals(input ?? '{}') as object) }
    : { workflow, agent, input: input === undefined ? undefined : (JSON.parse(input) as unknown) };
  return {
    ...source,
    // The worker of `wakeline run FILE` runs nothing but its own run.
    pool: pool === ownPool(id) ? DEFAULT_POOL : pool,
    rcId,
    throttle,
    parent: { run: id, step },
    depth: flow.depth + 1,
    startedBy,
    inheritedTokens: Math.max(0, (budget.tokens ?? Infinity) - usage.tokens),
  };
}

function resultOf({ id, outcome, error, flow, usage }: RunRecord): Omit<RunData<'resolved'>, 'step' | 'kind'> {
  const { tokens } = usage;
  if (outcome === 'succeeded') return { value: flow.output ?? undefined, tokens };
  const message =
    outcome === 'cancelled' ? `The child ${id} was cancelled` : `The child ${id} failed: ${error?.message}`;
  return { error: { reason: `child_${outcome}`, message: shorten(message) }, tokens };
}

function settle(run: RunRecord, receipt: Receipt): RunDecision {
  if (receipt.action === 'report') {
    return run.flow.hasReportedToParent ? unchanged : emit({ name: 'reported', data: {} }, run.origin);
  }

  const { action, child, error } = receipt;
  const wait = run.flow.waits.find((wait) => wait.child?.run === child.run);
  const isSettled = wait?.child?.lastAction !== child.lastAction;
  if (!wait || isSettled) return unchanged;
  // A child that refuses a command, as a quarantined run does, will never report.
  if (error) return resolveWait(run, wait, { error });
  return emit({ name: 'dispatched', data: { step: wait.step, child: child.run, action } }, child.cause);
}
