import type { z } from 'zod';
import type { Cause, KindRef, Lease } from '../../core/index.js';
import type { OpenAttempt, Provenance, RunChange, RunData, Verdict } from './events.js';
import type { RunState, RunSummary } from './summary.js';

/** The fields that a run has only in some statuses. In every other status they are null. */
export const UNSET = {
  requeued: null,
  lease: null,
  worker: null,
  attempt: null,
  question: null,
  outcome: null,
  endedAt: null,
};

type Status<Fields> = Fields & Omit<typeof UNSET, keyof Fields>;

type Queued = Status<{ requeued: string | null }>;
type Running = Status<{ lease: Lease; worker: string; attempt: OpenAttempt | null }>;
type Waiting = Status<{ question: RunData<'asked'> }>;
type Ended = Status<{ outcome: RunData<'terminated'>['outcome']; endedAt: string }>;

/** A test of `lease`, `question` or `outcome` tells the compiler which status a run is in. */
export type RunStatus = Queued | Running | Waiting | Ended;

/** What a run has in every status. */
export interface RunProgress extends Omit<RunSummary, 'state' | 'provenance' | keyof typeof UNSET> {
  origin: Cause & { traceparent?: string | undefined };
  fingerprint: string;
  /** How many attempts were reported for the step that the run has come to. */
  attempts: number;
  agentHash: string;
  verdict: { outcome: z.infer<typeof Verdict>; at: string } | null;
  /** Whether the run went through every phase. */
  complete: boolean;
}

/** The state holds no plan and no output, so it is the same size at the thousandth step as at the first. */
export type RunRecord = RunProgress & RunStatus;
export type RunningRun = RunProgress & Running;

export const RUN: KindRef<RunRecord, RunChange> = { name: 'run' };

export function runStateOf(run: RunStatus): RunState {
  if (run.outcome) return 'ended';
  if (run.question) return 'waiting';
  return run.lease ? 'running' : 'queued';
}

export function provenanceOf(run: RunProgress): Provenance | null {
  if (!run.verdict) return null;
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

export function summarize(run: RunRecord): RunSummary {
  const { origin, fingerprint, lease, attempts, agentHash, verdict, complete, id, phase, outcome, ...shown } = run;
  return { id, phase, outcome, state: runStateOf(run), ...shown, provenance: provenanceOf(run) };
}
