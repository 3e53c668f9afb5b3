import { z } from 'zod';
import {
  leaseReplyFields,
  BlobPart,
  defineKind,
  EntityQueryInput,
  loadOrThrow,
  notFoundError,
  OutboxReplyFields,
  entityEventsQuery,
  LeaseInput,
  inputHash,
  GetEntityInput,
  pageSchemaOf,
  CollectionPageInput,
  ReadBlobInput,
  UploadBlobPartInput,
} from '../../core/index.js';
import type { Change, CommandResult, DomainReader } from '../../core/index.js';
import { workersHeld } from '../system/facts.js';
import { advance } from './advance.js';
import { deleteRun, runErasure } from './erasure.js';
import {
  AttemptReport,
  AttemptRef,
  ModelCallReport,
  events,
  PlanReport,
  Question,
  ReflectionReport,
} from './events.js';
import { agentOfRun, isCallRecorded, startingPoint, type AgentFact } from './facts.js';
import { fold } from './fold.js';
import {
  AdvanceRunInput,
  AnswerQuestionInput,
  ApproveInput,
  CancelRunInput,
  ClaimRunInput,
  SequencedReportInput,
  ReleaseRunInput,
  RunFilter,
  StartRunInput,
} from './inputs.js';
import { areRunsOnHold, checkLease, claim, recordsDecline, release, runLease } from './lease.js';
import { narrateRun } from './narrate.js';
import { answerQuestion, cancel } from './operator-decisions.js';
import { PHASES } from './phases.js';
import { ModelCallEntry, LogEntry, PlanEntry, TraceEntry } from './records.js';
import {
  askPerson,
  beginAttempt,
  recordAttempt,
  recordModelCall,
  recordPlan,
  recordReflection,
  recordWarning,
} from './reports.js';
import { start, startAgain } from './start.js';
import { RUN, summarize, type RunRecord } from './state.js';
import { RunSummary } from './summary.js';
import { admitIfClaimed, throttleRefusal } from './throttling.js';
import { FinishInput, SignalInput, SuspendInput, UnwindInput, WaitInput } from './workflow/inputs.js';
import { familyOutbox } from './workflow/outbox.js';
import { beginWait, finish, suspend, unwind } from './workflow/reports.js';
import { WaitEntry, waitEntryOf } from './workflow/summary.js';
import { signal, timers } from './workflow/waits.js';

const forOperator = { role: 'operator' } as const;
const forWorker = { role: 'runner' } as const;
const registryQuery = { role: 'viewer', service: 'registry' } as const;

/** For the commands after which a worker may begin a step. The reply tells the worker whether the run is on hold. */
const repliesWithHold = {
  facts: { agent: agentOfRun },
  replyFields: {
    schema: z.object({
      held: z.boolean().describe("The run's agent is paused or stopped: begin no step, and release the run"),
    }),
    of: ({ facts }: CommandResult<RunRecord, unknown, AgentFact>) => ({ held: areRunsOnHold(facts.agent) }),
  },
};

const claimReplyFields = {
  schema: leaseReplyFields.schema.extend(repliesWithHold.replyFields.schema.shape),
  of: (result: CommandResult<RunRecord, unknown, AgentFact>) => ({
    ...leaseReplyFields.of(result),
    ...repliesWithHold.replyFields.of(result),
  }),
};

async function answerWaits({ id }: { id: string }, reader: DomainReader): Promise<object> {
  const { flow, outcome, erasure } = await loadOrThrow(reader, RUN, id);
  if (erasure) throw notFoundError(RUN.name, id);
  const waits = outcome ? [] : flow.waits;
  return { items: waits.map(waitEntryOf), next: null };
}

/**
 * The kind `run`: one agent's work toward one goal, as a blueprint or a workflow describes it. An operator starts a
 * run. A worker then claims the run and reports each step, so another worker can continue after a crash.
 */
export const run = defineKind({
  name: 'run',
  plural: 'runs',
  help: 'Run a blueprint or a workflow, and look into runs',
  events,
  openingEvent: 'initialized',
  foldVersion: 4,
  fold,
  summary: RunSummary,
  summarize,
  columns: ['id', 'agent', 'phase', 'state', 'outcome', 'step', 'startedAt'],
  decisiveEvents: [
    ...PHASES,
    'asked',
    'approved',
    'rejected',
    'requeued',
    'awaited',
    'resolved',
    'unwinding',
    'declined',
  ],
  approvalEvents: ['approved', 'rejected'],
  narrate: narrateRun,
  lease: runLease,
  timers,
  outbox: familyOutbox,
  erasure: runErasure,
  afterCommand: admitIfClaimed,
  view: { service: 'registry' },
  isUrgent: ({ name }: Change) => name === 'terminated' || name === 'unwinding',
  commands: {
    start: {
      ...forOperator,
      help: 'Start a run of a workflow or a published blueprint, or repeat one that failed',
      input: StartRunInput,
      facts: { inputHash, startingPoint },
      create: start,
      isUsuallyNew: true,
      decide: startAgain,
    },
    cancel: { ...forOperator, help: 'End a run, and the skill that is running', input: CancelRunInput, decide: cancel },
    approve: {
      ...forOperator,
      help: 'Answer a question, or let the step that waits run',
      input: ApproveInput,
      decide: answerQuestion.bind(null, 'approved'),
    },
    reject: {
      ...forOperator,
      help: 'Fail the step that waits',
      input: AnswerQuestionInput,
      decide: answerQuestion.bind(null, 'rejected'),
    },
    signal: { ...forOperator, help: 'Send a signal to a run', input: SignalInput, decide: signal },
    delete: {
      ...forOperator,
      help: 'Erase a run that has ended, for good',
      input: z.strictObject({}),
      decide: deleteRun,
    },
    claim: {
      ...forWorker,
      help: 'For a worker: take a queued run',
      input: ClaimRunInput,
      facts: { workersHeld, agent: agentOfRun, throttleRefusal },
      decide: claim,
      replyFields: claimReplyFields,
      recordsRefusal: recordsDecline,
    },
    heartbeat: {
      ...forWorker,
      ...repliesWithHold,
      help: 'For a worker: keep the lease',
      input: LeaseInput,
      decide: checkLease,
    },
    advance: {
      ...forWorker,
      help: 'For a worker: advance a run to its next phase',
      input: AdvanceRunInput,
      blobs: 'refs',
      decide: advance,
    },
    plan: {
      ...forWorker,
      help: 'For a worker: record the plan',
      input: LeaseInput.extend(PlanReport.shape),
      decide: recordPlan,
    },
    begin: {
      ...forWorker,
      ...repliesWithHold,
      help: 'For a worker: record that an attempt at a step begins',
      input: LeaseInput.extend(AttemptRef.shape),
      decide: beginAttempt,
    },
    attempt: {
      ...forWorker,
      ...repliesWithHold,
      help: 'For a worker: record an attempt at a step',
      input: LeaseInput.extend(AttemptReport.shape),
      blobs: 'refs',
      decide: recordAttempt,
    },
    call: {
      ...forWorker,
      help: 'For a worker: record a model call',
      input: SequencedReportInput.extend(ModelCallReport.shape),
      facts: { isCallRecorded },
      blobs: 'refs',
      decide: recordModelCall,
    },
    ask: {
      ...forWorker,
      help: 'For a worker: make a run wait for a person',
      input: LeaseInput.extend(Question.shape),
      decide: askPerson,
    },
    reflect: {
      ...forWorker,
      help: 'For a worker: record the reflection',
      input: LeaseInput.extend(ReflectionReport.shape),
      decide: recordReflection,
    },
    warn: {
      ...forWorker,
      help: 'For a worker: record a warning',
      input: SequencedReportInput.extend(events.warned.shape),
      decide: recordWarning,
    },
    wait: {
      ...forWorker,
      help: 'For a worker: begin a sleep, a wait for a signal or an approval, or a child',
      input: WaitInput,
      decide: beginWait,
      // A child's input stays in the run's state until the child has started, so the inputs must not pile up.
      waitsForOutbox: true,
      replyFields: { schema: OutboxReplyFields, of: () => ({}) },
    },
    suspend: {
      ...forWorker,
      help: 'For a worker: let go of a run that can only wait',
      input: SuspendInput,
      decide: suspend,
    },
    unwind: {
      ...forWorker,
      help: 'For a worker: record that a workflow has failed, before its steps are compensated',
      input: UnwindInput,
      decide: unwind,
    },
    finish: { ...forWorker, help: 'For a worker: end a workflow', input: FinishInput, decide: finish },
    upload: {
      ...forWorker,
      help: 'For a worker: store a part of a blob, which appends no event',
      input: UploadBlobPartInput,
      isUpload: true,
      decide: checkLease,
    },
    release: {
      ...forWorker,
      help: 'For a worker: put a run back in the queue',
      input: ReleaseRunInput,
      decide: release,
    },
  },
  queries: {
    list: {
      ...registryQuery,
      help: 'List runs, the last started first',
      path: '',
      input: RunFilter,
      output: pageSchemaOf(RunSummary),
    },
    get: { ...registryQuery, help: 'Show one run', path: '/{id}', input: GetEntityInput, output: RunSummary },
    log: {
      ...registryQuery,
      help: "Show a run's transitions",
      path: '/{id}/log',
      input: CollectionPageInput,
      output: pageSchemaOf(LogEntry),
      columns: ['at', 'event', 'by', 'detail'],
    },
    decisions: {
      ...registryQuery,
      help: "Show a run's planning log: each step, and why",
      path: '/{id}/decisions',
      input: CollectionPageInput,
      output: pageSchemaOf(PlanEntry),
      columns: ['step', 'skill', 'by', 'reason'],
    },
    trace: {
      ...registryQuery,
      help: 'Show each attempt at each step',
      path: '/{id}/trace',
      input: CollectionPageInput,
      output: pageSchemaOf(TraceEntry),
      blobs: true,
      columns: ['step', 'skill', 'attempt', 'status', 'durationMs', 'output', 'error'],
    },
    calls: {
      ...registryQuery,
      help: "Show a run's model calls",
      path: '/{id}/calls',
      input: CollectionPageInput,
      output: pageSchemaOf(ModelCallEntry),
      blobs: true,
      columns: ['purpose', 'step', 'model', 'inputTokens', 'outputTokens', 'durationMs', 'response', 'error'],
    },
    waits: {
      ...registryQuery,
      service: 'lifecycle',
      help: 'Show all that a run waits for',
      path: '/{id}/waits',
      input: EntityQueryInput,
      output: pageSchemaOf(WaitEntry),
      columns: ['step', 'kind', 'since', 'until', 'child', 'question'],
      answer: answerWaits,
    },
    blob: {
      ...registryQuery,
      service: 'persistence',
      help: 'Read a part of a blob',
      path: '/{id}/blob',
      input: ReadBlobInput,
      output: BlobPart,
    },
    events: entityEventsQuery,
  },
});
