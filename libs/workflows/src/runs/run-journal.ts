import { extractBlobs, eventType, run, uploadBlob } from '@wakeline/domain';
import type { WithBlobsInlined, RunChange, RunSummary } from '@wakeline/domain';
import { abortable, type BaseClient, type CallOptions, type Reply } from '@wakeline/sdk';
import { sha256, type Lease } from '@wakeline/worker';
import { Mutex } from 'async-mutex';
import type { z } from 'zod';
import type { RunProgress } from './run-progress.js';

/** The commands with which a worker reports on a run. */
type ReportVerb = BlueprintVerb | 'step' | 'wait' | 'suspend' | 'unwind' | 'finish';
type BlueprintVerb = 'advance' | 'plan' | 'begin' | 'attempt' | 'call' | 'ask' | 'reflect' | 'warn';
/** Such a command's input, without the lease and the number, and with every text in full. */
export type RunReport<Verb extends ReportVerb> = WithBlobsInlined<
  Omit<z.input<(typeof run.commands)[Verb]['input']>, 'lease' | 'sequence'>
>;

export interface ReportResult extends Pick<Reply, 'event' | 'position'> {
  /** For `begin` and `attempt`: whether the run's agent is paused or stopped, so that no further step may begin. */
  isAgentOnHold: boolean;
}

/** Wakeline recognizes a duplicate of one of these reports by its number. */
const NUMBERED_VERBS: ReportVerb[] = ['call', 'warn', 'step', 'wait'];

const EVENT_NAME_BY_TYPE = new Map(Object.keys(run.events).map((name) => [eventType(run.name, name), name]));

/**
 * Records one run's progress in the log, under the worker's lease. A write retries through any outage, and the worker
 * waits for it before the next piece of work. So another worker can always continue the run from the log.
 */
export class RunJournal {
  /** The options for any call on the run's behalf: it retries for as long as the lease lasts. */
  readonly callOptions: CallOptions & { signal: AbortSignal };
  /** The job sets this once it has read the run's history. Each later report is then applied to this progress. */
  progress: RunProgress | undefined;
  /** Whether the run's agent was paused or stopped, by the last reply that told. */
  isAgentOnHold = false;
  /** When the last command that Wakeline accepted under the lease was sent. */
  private leaseConfirmedAtMs = -Infinity;
  /** A skill may call a model several times at once, but numbered reports must arrive in the order of their numbers. */
  private readonly numberedReports = new Mutex();

  constructor(
    private readonly client: BaseClient,
    /** The run as Wakeline had it after the last report. */
    public summary: RunSummary,
    readonly lease: Lease,
  ) {
    this.callOptions = { signal: lease.signal, retryMs: Infinity };
  }

  /** What is left of the run's time budget. It is negative once the budget is overdrawn. */
  get remainingBudgetMs(): number {
    const { budget, usage } = this.summary;
    return (budget.timeMs ?? Infinity) - usage.timeMs;
  }

  /**
   * Sends a report, and resolves when the log has it. Texts that are too long for an event are uploaded as blobs first.
   */
  async write<Verb extends ReportVerb>(verb: Verb, report: RunReport<Verb>): Promise<ReportResult> {
    const fullReport = report as object;
    const input = await extractBlobs(run.commands[verb].input, fullReport, (text) =>
      uploadBlob(text, sha256, (part) => this.sendCommand('upload', part)),
    );

    if (!NUMBERED_VERBS.includes(verb)) return this.sendAndApply(verb, input, fullReport);
    return this.numberedReports.runExclusive(() =>
      this.sendAndApply(verb, { ...input, sequence: this.summary.sequence + 1 }, fullReport),
    );
  }

  /**
   * Call this before starting a skill, a hook or a model call. If this process was frozen for a while, another worker
   * may have taken the run over and done that work already. So this sends a heartbeat, unless the lease was confirmed
   * lately.
   */
  async confirmLease(signal: AbortSignal): Promise<void> {
    while (performance.now() - this.leaseConfirmedAtMs > this.lease.ttlMs / 2) {
      await abortable(this.sendCommand('heartbeat', {}), signal);
    }
    signal.throwIfAborted();
  }

  /** Gives the run back to the queue, because the worker is stopping or because the run's agent is on hold. */
  async release(trigger: 'between_steps' | 'agent_held'): Promise<void> {
    await this.client.runs.release(this.summary.id, { lease: this.lease.id, trigger }, this.callOptions);
  }

  private async sendAndApply(verb: ReportVerb, input: object, fullReport: object): Promise<ReportResult> {
    const { entity, event, position, held } = await this.sendCommand(verb, input);
    // The replies to concurrent reports may arrive out of order.
    if (entity.revision > this.summary.revision) this.summary = entity;

    if (event) {
      // The event may have references to blobs, where the report has their texts.
      const change = { name: EVENT_NAME_BY_TYPE.get(event.type), data: { ...event.data, ...fullReport } };
      this.progress?.apply(change as WithBlobsInlined<RunChange>, event.time);
    }
    return { event, position, isAgentOnHold: held === true };
  }

  private async sendCommand(verb: string, input: object): Promise<Reply<RunSummary> & { held?: boolean }> {
    const sentMs = performance.now();
    try {
      const inputWithLease = { ...input, lease: this.lease.id };
      const reply = await this.client.command(run.name, this.summary.id, verb, inputWithLease, this.callOptions);
      this.leaseConfirmedAtMs = Math.max(this.leaseConfirmedAtMs, sentMs);
      this.isAgentOnHold = (reply as { held?: boolean }).held ?? this.isAgentOnHold;
      return reply as Reply<RunSummary>;
    } catch (error) {
      this.lease.endIfLost(error);
      throw error;
    }
  }
}
