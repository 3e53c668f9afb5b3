import { z } from 'zod';
import {
  addsLease,
  BlobPart,
  defineKind,
  entityEvents,
  Held,
  inputHash,
  One,
  page,
  Parts,
  ReadBlob,
  Upload,
} from '../../core/index.js';
import type { Change, CommandResult } from '../../core/index.js';
import { workersHeld } from '../system/facts.js';
import { answer, cancel, start, startAgain } from './decisions.js';
import { Attempted, Began, Called, events, Planned, Question, Reflected } from './events.js';
import { agent, basis, isCallRecorded } from './facts.js';
import { fold } from './fold.js';
import { Advance, Answer, Cancel, Claim, Numbered, Release, RunFilter, Start } from './inputs.js';
import { runLease } from './lease.js';
import { PHASES } from './phases.js';
import { CallEntry, LogEntry, narrateRun, PlanEntry, TraceEntry } from './records.js';
import { summarize, type RunRecord } from './state.js';
import { RunSummary } from './summary.js';
import {
  advance,
  ask,
  attempt,
  begin,
  call,
  claim,
  hold,
  holdsRuns,
  plan,
  reflect,
  release,
  warn,
  type AgentFact,
} from './work.js';

const user = { role: 'operator' } as const;
const worker = { role: 'runner' } as const;
const read = { role: 'viewer', service: 'registry' } as const;

/** For the reports that a step may follow. */
const tellsOfPause = {
  facts: { agent },
  adds: {
    schema: z.object({ held: z.boolean().describe('Its agent is paused or stopped: begin no step, and release it') }),
    of: ({ facts }: CommandResult<RunRecord, unknown, AgentFact>) => ({ held: holdsRuns(facts.agent) }),
  },
};

export const run = defineKind({
  name: 'run',
  plural: 'runs',
  help: 'Run a blueprint, and look into runs',
  events,
  opensWith: 'initialized',
  foldVersion: 2,
  fold,
  summary: RunSummary,
  summarize,
  columns: ['id', 'agent', 'phase', 'state', 'outcome', 'step', 'startedAt'],
  decisive: [...PHASES, 'asked', 'approved', 'rejected', 'requeued'],
  approvals: ['approved', 'rejected'],
  narrate: narrateRun,
  lease: runLease,
  view: { service: 'registry' },
  isUrgent: ({ name }: Change) => name === 'terminated',
  commands: {
    start: {
      ...user,
      help: 'Start a run of a published blueprint, or repeat one that failed',
      input: Start,
      facts: { inputHash, basis },
      create: start,
      decide: startAgain,
    },
    cancel: { ...user, help: 'End it, and the skill that is running', input: Cancel, decide: cancel },
    approve: {
      ...user,
      help: 'Let the step that waits run, or run again',
      input: Answer,
      decide: answer.bind(null, 'approved'),
    },
    reject: { ...user, help: 'Fail the step that waits', input: Answer, decide: answer.bind(null, 'rejected') },
    claim: {
      ...worker,
      help: 'For a worker: take a queued run',
      input: Claim,
      facts: { workersHeld, agent },
      decide: claim,
      adds: addsLease,
    },
    heartbeat: { ...worker, ...tellsOfPause, help: 'For a worker: keep the lease', input: Held, decide: hold },
    advance: {
      ...worker,
      help: 'For a worker: move to the next phase',
      input: Advance,
      blobs: 'refs',
      decide: advance,
    },
    plan: { ...worker, help: 'For a worker: record the plan', input: Held.extend(Planned.shape), decide: plan },
    begin: {
      ...worker,
      ...tellsOfPause,
      help: 'For a worker: record that an attempt at a step begins',
      input: Held.extend(Began.shape),
      decide: begin,
    },
    attempt: {
      ...worker,
      ...tellsOfPause,
      help: 'For a worker: record an attempt at a step',
      input: Held.extend(Attempted.shape),
      blobs: 'refs',
      decide: attempt,
    },
    call: {
      ...worker,
      help: 'For a worker: record a model call',
      input: Numbered.extend(Called.shape),
      facts: { isCallRecorded },
      blobs: 'refs',
      decide: call,
    },
    ask: {
      ...worker,
      help: 'For a worker: leave it to wait for a person',
      input: Held.extend(Question.shape),
      decide: ask,
    },
    reflect: {
      ...worker,
      help: 'For a worker: record the reflection',
      input: Held.extend(Reflected.shape),
      decide: reflect,
    },
    warn: {
      ...worker,
      help: 'For a worker: record a warning',
      input: Numbered.extend(events.warned.shape),
      decide: warn,
    },
    upload: {
      ...worker,
      help: 'For a worker: store a part of a blob, which makes no event',
      input: Upload,
      isUpload: true,
      decide: hold,
    },
    release: { ...worker, help: 'For a worker: give it back', input: Release, decide: release },
  },
  queries: {
    list: { ...read, help: 'List runs, the last started first', path: '', input: RunFilter, output: page(RunSummary) },
    get: { ...read, help: 'Show one run', path: '/{id}', input: One, output: RunSummary },
    log: {
      ...read,
      help: 'Show its transitions',
      path: '/{id}/log',
      input: Parts,
      output: page(LogEntry),
      columns: ['at', 'event', 'by', 'detail'],
    },
    decisions: {
      ...read,
      help: 'Show its planning log: each step, and why',
      path: '/{id}/decisions',
      input: Parts,
      output: page(PlanEntry),
      columns: ['step', 'skill', 'by', 'reason'],
    },
    trace: {
      ...read,
      help: 'Show each attempt at each step',
      path: '/{id}/trace',
      input: Parts,
      output: page(TraceEntry),
      blobs: true,
      columns: ['step', 'skill', 'attempt', 'status', 'durationMs', 'output', 'error'],
    },
    calls: {
      ...read,
      help: 'Show its model calls',
      path: '/{id}/calls',
      input: Parts,
      output: page(CallEntry),
      blobs: true,
      columns: ['purpose', 'step', 'model', 'inputTokens', 'outputTokens', 'durationMs', 'response', 'error'],
    },
    blob: {
      ...read,
      service: 'persistence',
      help: 'Read a part of a blob',
      path: '/{id}/blob',
      input: ReadBlob,
      output: BlobPart,
    },
    events: entityEvents,
  },
});
