import { setMaxListeners } from 'node:events';
import { extractBlobs, eventType, run, uploadBlob } from '@wakeline/domain';
import type { CloudEvent, WithBlobsInlined, RunChange, RunSummary } from '@wakeline/domain';
import { abortable, readRunChange, readRunHistory, type BaseClient, type CallOptions, type Reply } from '@wakeline/sdk';
import { sha256, type Lease } from '@wakeline/worker';
import { Mutex } from 'async-mutex';
import type { z } from 'zod';
import { Activity } from './activity.js';
import { RunHistory, type RecordedResult } from './run-history.js';

/** The commands with which a worker reports on a run. */
type ReportVerb = StepVerb | 'advance' | 'plan' | 'reflect' | 'warn' | 'unwind' | 'finish';
type StepVerb = 'begin' | 'attempt' | 'call' | 'ask' | 'wait' | 'suspend';
/** Such a command's input, without the lease and the number, and with every text in full. */
export type RunReport<Verb extends ReportVerb> = WithBlobsInlined<
  Omit<z.input<(typeof run.commands)[Verb]['input']>, 'lease' | 'sequence'>
>;

/** `result` is given if the event has ended a step or a wait. */
type RunListener = (change: WithBlobsInlined<RunChange>, event: CloudEvent, result: RecordedResult | undefined) => void;

/** The reply to a claim, with what the worker knew when it sent the claim. */
export interface Claim extends Reply<RunSummary> {
  held: boolean;
  /** The value of `performance.now()` from before the claim was sent. */
  sentMs: number;
  /** The run's first event, if the worker has received it as a live event. */
  firstEvent?: CloudEvent | undefined;
}

/** Wakeline recognizes a duplicate of one of these reports by its number. */
const NUMBERED_VERBS: ReportVerb[] = ['attempt', 'call', 'warn', 'wait'];

const EVENT_NAME_BY_TYPE = new Map(Object.keys(run.events).map((name) => [eventType(run.name, name), name]));

/**
 * Records one run's progress in the log, under the worker's lease, and keeps the run's history level with the log. A
 * write retries through any outage, and the worker waits for it before the next piece of work. So another worker can
 * always continue the run from the log.
 */
export class RunJournal {
  /** The options for any call on the run's behalf: it retries for as long as the lease lasts. */
  readonly callOptions: CallOptions & { signal: AbortSignal };
  readonly history = new RunHistory();
  readonly activity = new Activity();
  /** The run as Wakeline had it after the last report. */
  summary: RunSummary;
  /** Whether the run's agent was paused or stopped, by the last reply that told. */
  isAgentOnHold: boolean;
  /** The longest that a read of events has taken. That is about what the next worker's first read will take. */
  longestReadMs = 0;
  /** When the last command that Wakeline accepted under the lease was sent. */
  private leaseConfirmedAtMs: number;
  /** The position of the last event that the history has. */
  private position = 0;
  private readonly listeners: RunListener[] = [];
  /** Steps may run at once, but reports must arrive in the order of their numbers, and events be applied in order. */
  private readonly mutex = new Mutex();

  constructor(
    readonly client: BaseClient,
    private readonly claim: Claim,
    readonly lease: Lease,
  ) {
    this.summary = claim.entity;
    this.isAgentOnHold = claim.held;
    this.leaseConfirmedAtMs = claim.sentMs;
    this.callOptions = { signal: lease.signal, retryMs: Infinity };
    // Each step that is under way listens to the lease, and a run may have any number of such steps.
    setMaxListeners(0, lease.signal);
  }

  /** The listener gets each event that is applied from now on, after the history has it. */
  subscribe(listener: RunListener): void {
    this.listeners.push(listener);
  }

  /** Reads the run's events, unless the history has come as far as this revision. */
  catchUp(revision = this.summary.revision): Promise<void> {
    return this.runExclusively(() => this.readEventsUpTo(revision));
  }

  /** Tells the journal of the run's latest revision. A wait may have ended, or the run may have been cancelled. */
  catchUpInBackground(revision: number): void {
    const hasBegunReading = this.history.revision > 0;
    // If this read fails, the next heartbeat leads to another.
    if (hasBegunReading && revision > this.history.revision) this.catchUp(revision).catch(() => undefined);
  }

  /**
   * Sends a report, and resolves when the log and the history have it. Texts that are too long for an event are
   * uploaded as blobs first. Returns false if the report has changed nothing.
   */
  write<Verb extends ReportVerb>(verb: Verb, report: RunReport<Verb>): Promise<boolean> {
    return this.runExclusively(async () => {
      const input = await extractBlobs(run.commands[verb].input, report as object, (text) =>
        uploadBlob(text, sha256, (part) => this.sendCommand('upload', part)),
      );
      const sequence = NUMBERED_VERBS.includes(verb) ? this.summary.sequence + 1 : undefined;
      const { entity, event, position } = await this.sendCommand(verb, { ...input, sequence });
      this.summary = entity;

      // Lifecycle adds events of its own, such as the end of a sleep. If one has come first, the log must be read.
      if (event?.revision === this.history.revision + 1) {
        // The event may have references to blobs, where the report has their texts.
        const change = { name: EVENT_NAME_BY_TYPE.get(event.type), data: { ...event.data, ...(report as object) } };
        this.apply(change as WithBlobsInlined<RunChange>, event, position);
      }
      await this.readEventsUpTo(entity.revision);
      return event !== null;
    });
  }

  /**
   * Call this before starting a skill, a hook or a model call. If this process was frozen for a while, another worker
   * may have taken the run over and done that work already. So this sends a heartbeat, unless the lease was confirmed
   * lately.
   */
  async confirmLease(signal: AbortSignal): Promise<void> {
    while (performance.now() - this.leaseConfirmedAtMs > this.lease.ttlMs / 2) await this.sendHeartbeat(signal);
    signal.throwIfAborted();
  }

  /** The reply also tells whether the run's agent is on hold. */
  async sendHeartbeat(signal: AbortSignal): Promise<void> {
    await abortable(this.sendCommand('heartbeat', {}), signal);
  }

  /** Resolves when no report or read is on its way. */
  whenIdle(): Promise<void> {
    return this.mutex.waitForUnlock();
  }

  /** Gives the run back to the queue, because the worker is stopping or because the run's agent is on hold. */
  async release(trigger: 'between_steps' | 'agent_held'): Promise<void> {
    await this.client.runs.release(this.summary.id, { lease: this.lease.id, trigger }, this.callOptions);
  }

  private async readEventsUpTo(revision: number): Promise<void> {
    if (this.history.revision === 0) await this.applyEventsOfNewRun();
    if (revision <= this.history.revision) return;
    const startedMs = performance.now();
    const newEvents = readRunHistory(this.client, this.summary.id, this.callOptions, { after: this.position });
    for await (const { change, event, position } of newEvents) this.apply(change, event, position);
    this.longestReadMs = Math.max(this.longestReadMs, performance.now() - startedMs);
  }

  /** A new run has only two events, its start and this claim. If the worker has both, it needs no read. */
  private async applyEventsOfNewRun(): Promise<void> {
    const { firstEvent, event: claimed, position } = this.claim;
    const isWholeHistory = firstEvent && claimed?.revision === 2 && claimed.causationid === firstEvent.id;
    if (!isWholeHistory) return;

    const firstChange = await readRunChange(this.client, firstEvent, this.callOptions);
    const claimChange = await readRunChange(this.client, claimed, this.callOptions);
    this.apply(firstChange, firstEvent, position);
    this.apply(claimChange, claimed, position);
  }

  private apply(change: WithBlobsInlined<RunChange>, event: CloudEvent, position: number): void {
    this.position = position;
    const result = this.history.apply(change, event);
    for (const listener of this.listeners) listener(change, event, result);
  }

  private runExclusively<T>(work: () => Promise<T>): Promise<T> {
    return this.activity.track(this.mutex.runExclusive(work));
  }

  private async sendCommand(verb: string, input: object): Promise<Reply<RunSummary>> {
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
