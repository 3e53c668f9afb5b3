// A run's state, as the fold keeps it, and the functions that derive what the API shows from that state.
import type { z } from 'zod';
import type { Cause, ErasureStatus, KindRef, Lease } from '../../core/index.js';
import type { OpenAttempt, Provenance, RunChange, RunData, RunVerdict } from './events.js';
import type { RunState, RunSummary } from './summary.js';
import type { WorkflowState } from './workflow/state.js';
import { summarizeWorkflow, type WorkflowSummary } from './workflow/summary.js';

/** The fields that a run has only in some statuses. In every other status they are null. */
export const NULL_STATUS_FIELDS = {
  requeued: null,
  lease: null,
  worker: null,
  attempt: null,
  question: null,
  suspendedAt: null,
  outcome: null,
  endedAt: null,
};

/** A status that has the given fields. Its other status fields are null. */
type Status<Fields> = Fields & Omit<typeof NULL_STATUS_FIELDS, keyof Fields>;

type Queued = Status<{
  /** This is the `trigger` that ended the last lease, if the event `requeued` put the run in the queue. */
  requeued: string | null;
}>;
type Running = Status<{ lease: Lease; worker: string; attempt: OpenAttempt | null }>;
type Waiting = Status<{ question: RunData<'asked'> }>;
/** A run that has nothing to do until one of its waits ends. */
type Suspended = Status<{ suspendedAt: string }>;
type Ended = Status<{ outcome: RunData<'terminated'>['outcome']; endedAt: string }>;

/** A run is in exactly one of these statuses. A test of one of the status's own fields tells the compiler which. */
export type RunStatus = Queued | Running | Waiting | Suspended | Ended;

type DerivedField = 'state' | 'provenance' | keyof WorkflowSummary | keyof typeof NULL_STATUS_FIELDS;

/** The fields that a run has in every status. */
export interface RunProgress extends Omit<RunSummary, DerivedField> {
  /** The run's control flow: its waits, its signals, and its place among parents and children. */
  flow: WorkflowState;
  /** The event that started the run. Claims and people's answers name it as their cause. */
  origin: Cause & { traceparent?: string | undefined };
  /** A hash of the input of `start`, by which a retry of that command is recognised. */
  fingerprint: string;
  /** How many attempts were reported for the run's present step. */
  attempts: number;
  /** This is the hash from the event `loaded`. It is empty until then. */
  agentHash: string;
  /** The outcome that the run's reflection decided. Null until the run has reflected. */
  verdict: { outcome: z.infer<typeof RunVerdict>; at: string } | null;
  /** Whether the run went through every phase. */
  complete: boolean;
  /** Set once the run is deleted. Of its other fields, only the outcome is then left. */
  erasure?: ErasureStatus;
}

/** The state holds no plan and no output, so it is the same size at the thousandth step as at the first. */
export type RunRecord = RunProgress & RunStatus;
export type RunningRun = RunProgress & Running;

export const RUN: KindRef<RunRecord, RunChange> = { name: 'run' };

export function runStateOf(run: RunStatus): RunState {
  if (run.outcome) return 'ended';
  if (run.question || run.suspendedAt) return 'waiting';
  return run.lease ? 'running' : 'queued';
}

/**
 * Where a run's results came from. Memories and a blueprint's record of use keep it. Null until the run has reflected.
 */
export function provenanceOf(run: RunProgress): Provenance | null {
  if (!run.verdict || !run.blueprint) return null;
  return {
    run: run.id,
    rcId: run.rcId,
    agent: run.agent,
    agentHash: run.agentHash,
    blueprint: run.blueprint.id,
    blueprintVersion: run.blueprint.version,
    blueprintHash: run.blueprint.hash,
    startedAt: run.startedAt,
    finishedAt: run.verdict.at,
  };
}

/** Leaves out the fields that only decisions need. */
export function summarize(run: RunRecord): RunSummary {
  const { origin, fingerprint, lease, suspendedAt, attempts, agentHash, verdict, complete, erasure, flow, ...shown } =
    run;
  // A view that is still being rebuilt has rows without these three fields.
  const { id, phase, outcome, schedule = null, scheduledAt = null, throttle = null, ...rest } = shown;
  return {
    id,
    phase,
    outcome,
    state: runStateOf(run),
    ...rest,
    question: questionOf(run),
    schedule,
    scheduledAt,
    throttle,
    provenance: provenanceOf(run),
    ...summarizeWorkflow(flow, outcome !== null),
  };
}

/** The question that holds the whole run up, or else the oldest of the run's open approvals. */
export function questionOf({
  question,
  flow,
}: Pick<RunRecord, 'question'> & { flow?: WorkflowState }): RunSummary['question'] {
  if (question) return question;
  const wait = flow?.waits.find(({ kind }) => kind === 'approval');
  return wait ? { step: wait.step, kind: 'approval', message: wait.question ?? '' } : null;
}
