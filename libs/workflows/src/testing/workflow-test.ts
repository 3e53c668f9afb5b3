import type { LanguageModelV3 } from '@ai-sdk/provider';
import { durationBetween, durationMsOf, run, runStateOf, traceIn, validate, WakelineError } from '@wakeline/domain';
import type { Duration, RunRecord, RunSummary, TraceEntry } from '@wakeline/domain';
import type { OpenCall } from '@wakeline/models';
import { Wakeup } from '@wakeline/sdk';
import { Lease, Secrets } from '@wakeline/worker';
import type { WorkflowContext } from '../functions/durable-run.js';
import { WorkflowJob } from '../functions/workflow-job.js';
import { workflowsByName } from '../functions/workflow-runner.js';
import { StepError, type Stored, type Workflow } from '../functions/workflow.js';
import { RunJournal } from '../engine/run-journal.js';
import { PermanentError } from '../engine/run-failure.js';
import { MemoryClient } from './memory-client.js';
import { MemoryRuns } from './memory-runs.js';

const RUN_ID = 'test';
const TEST_CALLER = 'tester';
const TTL_MS = 3_600_000;
/** The lease of a run in memory never expires, so its heartbeats need go nowhere. */
const NO_HEARTBEATS = { heartbeat: () => Promise.resolve(), release: () => Promise.resolve() };

/** A test has no ledger, so no cap limits its model calls. */
const UNCAPPED_CALL: OpenCall = { id: 'test', isCapped: false, close: () => Promise.resolve(undefined) };

/** The options of {@link WorkflowTest.start}. */
export interface WorkflowTestOptions {
  /** The workflows that the workflow starts as children. A stand-in needs only the same name. */
  workflows?: readonly Workflow[] | undefined;
  /** The model that `run.model()` gives when it has no argument. */
  model?: LanguageModelV3 | undefined;
}

/**
 * Runs a workflow in a test, with no server, on a clock that skips ahead. Each method resolves once the workflow has
 * ended, or can only wait. As in production, the workflow is replayed after each wait.
 *
 * @example
 * const test = await WorkflowTest.start(refund, { order: 7 });
 * await test.approve({ answer: 'store credit' });
 * assert.equal(await test.result(), 'refunded');
 */
export class WorkflowTest<Output = unknown> {
  private readonly runs = new MemoryRuns((state) => this.onChange(state));
  private readonly client = new MemoryClient(this.runs, TEST_CALLER);
  private readonly workflows: Map<string, Workflow>;
  private readonly journalsByRun = new Map<string, RunJournal>();
  private readonly changed = new Wakeup();
  private crash: { error: unknown } | undefined;

  private constructor(
    workflow: Workflow,
    private readonly options: WorkflowTestOptions,
  ) {
    this.workflows = workflowsByName([workflow, ...(options.workflows ?? [])]);
  }

  /** Starts a run of the workflow. */
  static async start<Input, Output>(
    workflow: Workflow<Input, Output>,
    input?: Input,
    options: WorkflowTestOptions = {},
  ): Promise<WorkflowTest<Output>> {
    const test = new WorkflowTest<Output>(workflow, options);
    await test.client.runs.start(RUN_ID, { workflow: workflow.name, input });
    await test.runUntilIdle();
    return test;
  }

  /** The run as the API would show it. Its `waits` say what it is waiting for. */
  get run(): RunSummary {
    return run.summarize(this.runs.states.get(RUN_ID) as RunRecord);
  }

  /** Each attempt at each step so far. */
  get trace(): TraceEntry[] {
    return this.runs.eventsAfter(RUN_ID, 0).flatMap(({ event }) => traceIn(event));
  }

  /** Sends a signal. */
  async signal(name: string, value?: unknown): Promise<void> {
    await this.client.runs.signal(RUN_ID, { name, value });
    await this.runUntilIdle();
  }

  /** Answers an approval. `by` is the owner who answers, for an approval that has `approvers`. */
  async approve({ by, ...input }: { step?: string; answer?: unknown; by?: string } = {}): Promise<void> {
    await new MemoryClient(this.runs, by ?? TEST_CALLER).runs.approve(RUN_ID, input);
    await this.runUntilIdle();
  }

  /** Rejects an approval. */
  async reject({ by, ...input }: { step?: string; note?: string; by?: string } = {}): Promise<void> {
    await new MemoryClient(this.runs, by ?? TEST_CALLER).runs.reject(RUN_ID, input);
    await this.runUntilIdle();
  }

  /** Cancels the run, which compensates its steps. */
  async cancel(): Promise<void> {
    await this.client.runs.cancel(RUN_ID);
    await this.runUntilIdle();
  }

  /** Moves the clock ahead. Each sleep, backoff and timeout within that time ends in its turn. */
  async advanceTime(duration: Duration): Promise<void> {
    const untilMs = this.runs.nowMs + durationMsOf(validate(durationBetween(0, '36600d'), duration, 'duration'));
    while ((this.runs.nextDueMs ?? Infinity) <= untilMs) await this.skipToNextTimer();
    this.runs.nowMs = untilMs;
  }

  /**
   * Skips ahead until the run has ended, and returns its output. It throws a `StepError` if the run fails or is
   * cancelled. It also throws if the run waits for something that no time will bring.
   */
  async result(): Promise<Stored<Output>> {
    while (!this.run.outcome && this.runs.nextDueMs !== undefined) await this.skipToNextTimer();

    const { outcome, output, error, waits } = this.run;
    if (outcome === 'succeeded') return output as Stored<Output>;
    if (outcome) throw new StepError(error?.step ?? '', error?.reason ?? outcome, error?.message ?? 'It was cancelled');
    const awaited = waits.map(({ kind, step }) => `the ${kind} ${step}`).join(' and ');
    throw new WakelineError('conflict', `The run has not ended, and waits for ${awaited}`);
  }

  private async skipToNextTimer(): Promise<void> {
    this.runs.nowMs = this.runs.nextDueMs ?? this.runs.nowMs;
    await this.runUntilIdle();
  }

  private async runUntilIdle(): Promise<void> {
    for (;;) {
      if (this.crash) throw this.crash.error;
      if (await this.runs.doPendingWork()) continue;

      const states = [...this.runs.states.values()];
      const queued = states.find((state) => runStateOf(state) === 'queued' && !this.journalsByRun.has(state.id));
      if (queued) await this.startJob(queued);
      else if (this.journalsByRun.size > 0) await this.changed.wait(Infinity);
      else return;
    }
  }

  private async startJob({ id, flow }: RunRecord): Promise<void> {
    const workflow = this.workflows.get(flow.workflow ?? '');
    if (!workflow) {
      throw new WakelineError('validation', `The test lacks the workflow ${flow.workflow}; add it to workflows`);
    }

    const claim = await this.client.runs.claim(id, { worker: 'test', ttlMs: TTL_MS, workflows: [workflow.name] });
    const lease = new Lease(NO_HEARTBEATS, id, { id: claim.lease, ttlMs: TTL_MS });
    const journal = new RunJournal(this.client, { ...claim, sentMs: performance.now() }, lease);
    // Every backoff is a sleep, so that the test's clock can skip it.
    const options = { draining: new AbortController().signal, maxBackoffInWorkerMs: 0 };
    const job = new WorkflowJob(this.contextOf(journal), workflow, options);
    this.journalsByRun.set(id, journal);
    void job
      .run()
      .catch((error: unknown) => {
        this.crash = { error };
      })
      .finally(() => {
        lease.end();
        this.journalsByRun.delete(id);
        this.changed.notify();
      });
  }

  private onChange({ id, revision }: RunRecord): void {
    this.journalsByRun.get(id)?.catchUpInBackground(revision);
    this.changed.notify();
  }

  private contextOf(journal: RunJournal): WorkflowContext {
    const ignore = (): void => undefined;
    const { model } = this.options;
    return {
      journal,
      logger: { info: ignore, warn: ignore, error: ignore },
      secrets: new Secrets({}, undefined, []),
      opener: () => Promise.resolve(UNCAPPED_CALL),
      choosePoolModel: () =>
        model ? Promise.resolve({ model }) : Promise.reject(new PermanentError('The test needs the option model')),
    };
  }
}
