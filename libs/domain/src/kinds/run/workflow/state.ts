// The part of a run's state that is about its waits and its family, and the fold of that part. It holds what is still
// open, and no step's result, so it doesn't grow with the run's history.
import { entityIdOf, causeOf, type Cause, type CloudEvent } from '../../../core/index.js';
import type { RunChange, RunData } from '../events.js';
import type { ParentRef, WaitData } from './events.js';

/** A child's id has room for this much of its parent's id. */
const MAX_CHILD_ID_PREFIX_CHARS = 100;
const CHILD_ID_SUFFIX_CHARS = 12;

export interface OpenWait extends WaitData {
  since: string;
  /** A child is `isUnwanted` once its parent no longer waits for it. Such a child is cancelled. */
  child?: { run: string; cause: Cause; lastAction: RunData<'dispatched'>['action'] | null; isUnwanted?: true };
}

export interface WorkflowState {
  /** Null for the run of a blueprint. */
  workflow: string | null;
  parent: ParentRef | null;
  /** The number of runs above this run. */
  depth: number;
  /** The lowest version of the worker protocol that can run this run. */
  protocol: number;
  waits: OpenWait[];
  /** The signals that came before the workflow waited for them, oldest first. */
  signals: RunData<'signalled'>[];
  hasCompensations: boolean;
  unwinding: RunData<'unwinding'> | null;
  /** The run's output, as JSON text. */
  output: string | null;
  hasReportedToParent: boolean;
  /** The worker that can't run this run, for as long as no other worker has claimed the run. */
  declinedBy: string | null;
}

export function initialWorkflowState(data: RunData<'initialized'>): WorkflowState {
  return {
    workflow: data.workflow ?? null,
    parent: data.parent ?? null,
    depth: data.depth ?? 0,
    protocol: data.protocol ?? 1,
    waits: [],
    signals: [],
    hasCompensations: false,
    unwinding: null,
    output: null,
    hasReportedToParent: false,
    declinedBy: null,
  };
}

export function foldWorkflow(flow: WorkflowState, { name, data }: RunChange, event: CloudEvent): WorkflowState {
  switch (name) {
    case 'attempted':
      return data.hasCompensation ? { ...flow, hasCompensations: true } : flow;
    case 'awaited':
      return { ...flow, waits: [...flow.waits, openWaitOf(data, event)] };
    case 'resolved':
      return closeWait(flow, data.step);
    case 'signalled':
      return { ...flow, signals: [...flow.signals, data] };
    case 'dispatched':
      return { ...flow, waits: flow.waits.map((wait) => (wait.step === data.step ? afterDispatch(wait, data) : wait)) };
    case 'reflecting':
      // The signals are kept for the steps of `onFailure`.
      return abandonWaits(flow);
    case 'unwinding':
      return { ...abandonWaits(flow), signals: [], unwinding: data };
    case 'terminated':
      return { ...abandonWaits(flow), signals: [], output: data.output ?? null, declinedBy: null };
    case 'reported':
      return { ...flow, hasReportedToParent: true };
    case 'declined':
      return { ...flow, declinedBy: data.worker };
    case 'claimed':
      return { ...flow, declinedBy: null };
    default:
      return flow;
  }
}

function openWaitOf(data: WaitData, event: CloudEvent): OpenWait {
  const wait = { ...data, since: event.time };
  if (data.kind !== 'child') return wait;
  return { ...wait, child: { run: childIdOf(event), cause: causeOf(event), lastAction: null } };
}

/**
 * Every replica derives the same id from the event `awaited`, so a child is started once however often that is tried.
 * The suffix is the random end of the event's id.
 */
function childIdOf(event: CloudEvent): string {
  const prefix = entityIdOf(event).slice(0, MAX_CHILD_ID_PREFIX_CHARS);
  return `${prefix}-${event.id.slice(-CHILD_ID_SUFFIX_CHARS)}`;
}

/** A child that has started has its input itself. */
function afterDispatch({ input: _, ...wait }: OpenWait, { action }: RunData<'dispatched'>): OpenWait {
  return wait.child ? { ...wait, child: { ...wait.child, lastAction: action } } : wait;
}

/** A signal is never kept while the workflow waits for it, so a kept signal of that name is what ends the wait. */
function closeWait(flow: WorkflowState, step: string): WorkflowState {
  const closed = flow.waits.find((wait) => wait.step === step);
  const takenSignal = flow.signals.find(({ name }) => name === closed?.signal);
  return {
    ...flow,
    waits: flow.waits.filter((wait) => wait !== closed),
    signals: flow.signals.filter((signal) => signal !== takenSignal),
  };
}

/** Steps that are over wait for nothing more, except that their children must still be cancelled. */
function abandonWaits(flow: WorkflowState): WorkflowState {
  const waits = flow.waits.flatMap((wait): OpenWait[] =>
    wait.child ? [{ ...wait, child: { ...wait.child, isUnwanted: true } }] : [],
  );
  return { ...flow, waits };
}

/** Whether a suspended workflow has something to do after one of its waits has ended, or after a cancel. */
export function needsWorker({ unwinding, waits }: WorkflowState): boolean {
  return unwinding === null || waits.length === 0;
}
