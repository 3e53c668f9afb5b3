import { deflate, eventType, run, uploadBlob } from '@wakeline/domain';
import type { Inflated, RunChange, RunSummary } from '@wakeline/domain';
import { abortable, type CallOptions, type Client, type Reply } from '@wakeline/sdk';
import { sha256, type Lease } from '@wakeline/worker';
import { Mutex } from 'async-mutex';
import type { z } from 'zod';
import type { Progress } from './progress.js';

type Verb = 'advance' | 'plan' | 'begin' | 'attempt' | 'call' | 'ask' | 'reflect' | 'warn';
type Report<V extends Verb> = Inflated<Omit<z.input<(typeof run.commands)[V]['input']>, 'lease'>>;

const EVENT_NAMES = new Map(Object.keys(run.events).map((name) => [eventType(run.name, name), name]));

/**
 * Records one run's progress in the log, under the worker's lease. Each report is in the log before the next thing is
 * done, through any outage.
 */
export class Journal {
  /** For any call that is made on the run's behalf. */
  readonly options: CallOptions & { signal: AbortSignal };
  /** Once it is read, each report is added to it. */
  progress: Progress | undefined;
  /** When the last command that found the lease good was sent. */
  private askedMs = -Infinity;
  /** A skill may call a model several times at once, and the reports must arrive in the order of their numbers. */
  private readonly numbering = new Mutex();

  constructor(
    private readonly client: Client,
    /** As of the last report. */
    public summary: RunSummary,
    readonly lease: Lease,
  ) {
    this.options = { signal: lease.signal, retryMs: Infinity };
  }

  /** For `begin` and `attempt`, `held` says whether the agent holds its runs. */
  async write<V extends Verb>(verb: V, report: Report<V>): Promise<{ held?: boolean }> {
    const whole = report as object;
    const deflated = await deflate(run.commands[verb].input, whole, (text) =>
      uploadBlob(text, sha256, (part) => this.send('upload', part)),
    );
    if (verb !== 'call' && verb !== 'warn') return this.record(verb, whole, deflated);
    return this.numbering.runExclusive(() =>
      this.record(verb, whole, { ...deflated, sequence: this.summary.sequence + 1 }),
    );
  }

  private async record(verb: Verb, whole: object, input: object): Promise<{ held?: boolean }> {
    const { entity, event, held } = await this.send(verb, input);
    if (entity.revision > this.summary.revision) this.summary = entity;
    const change = { name: EVENT_NAMES.get(event?.type ?? ''), data: { ...event?.data, ...whole } };
    if (event) this.progress?.take(change as Inflated<RunChange>, event.time);
    return { held };
  }

  /** Before anything is set going. After a freeze the last answer is old, and another worker may have done that work since. */
  async confirm(signal: AbortSignal): Promise<void> {
    while (performance.now() - this.askedMs > this.lease.ttlMs / 2) await abortable(this.isHeld(), signal);
    signal.throwIfAborted();
  }

  async isHeld(): Promise<boolean> {
    return (await this.send('heartbeat', {})).held === true;
  }

  async release(trigger: 'between_steps' | 'agent_held'): Promise<void> {
    await this.client.runs.release(this.summary.id, { lease: this.lease.id, trigger }, this.options);
  }

  private async send(verb: string, input: object): Promise<Reply<RunSummary> & { held?: boolean }> {
    const sentMs = performance.now();
    try {
      const reply = await this.client.command(
        run.name,
        this.summary.id,
        verb,
        { ...input, lease: this.lease.id },
        this.options,
      );
      this.askedMs = Math.max(this.askedMs, sentMs);
      return reply as Reply<RunSummary>;
    } catch (error) {
      this.lease.endIfLost(error);
      throw error;
    }
  }
}
