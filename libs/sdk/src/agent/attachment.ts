import { context, ROOT_CONTEXT, trace, type Context } from '@opentelemetry/api';
import {
  atRest,
  capabilitiesAfter,
  idOf,
  isError,
  LIMITS,
  ORDERS,
  spanOf,
  WakelineError,
  type AgentSummary,
} from '@wakeline/domain';
import type { Lock } from '@wakeline/process';
import type { CallOptions } from '../client/api.js';
import type { Client } from '../client/client.js';
import { RECHECK_MS } from '../client/transport.js';
import { abortable, Wakeup, pause, withDeadline } from '../waiting.js';
import type { Grant } from './acquire.js';
import { Freezer } from './freezer.js';
import type { Machine, Move } from './machine.js';
import type { CapabilityObserver, Profile } from './options.js';
import { Permit } from './permit.js';
import { fits, nextStep, route } from './reconcile.js';
import type { Reporter } from './reporter.js';

const MAX_UNREPORTED = 1000;
const MOVES_A_ROUND = 50;
const RETRY_MS = 500;
/** How long a holder that has lost its lease waits for its hooks, so that it can report that its work has ended. */
const HOOKS_END_MS = 30_000;
const REPORT_END_MS = 5000;

/** What an attachment needs of its agent. */
export interface Holder {
  id: string;
  machine: Machine;
  reporter: Reporter;
  health(signal: AbortSignal): Promise<void>;
  /** Calls the agent's own method, which a subclass may extend. */
  operate(verb: 'start' | 'pause'): Promise<void>;
  onCapabilities: CapabilityObserver | undefined;
  /** Lets go of the client. */
  close(): Promise<void>;
}

/**
 * An agent's hold on its lease. One loop reports its moves, sends heartbeats and takes orders, strictly in turn,
 * so it never acts on an answer that a later one has outdated. During an outage the moves wait, and the agent runs on.
 */
export class Attachment {
  /** Resolves when the attachment is over: with nothing after `detach`, or with the refusal if the lease was lost. */
  readonly closed: Promise<WakelineError | undefined>;
  readonly lease: string;
  /** A number that is higher for each lease on the agent. */
  readonly fence: number;
  /** @internal Until when work may go on, if this holder freezes when it is cut off. */
  readonly permit: Permit | undefined;
  private readonly freezer: Freezer | undefined;
  private readonly lock: Lock | undefined;
  private logged: AgentSummary;
  /** Each with the trace that it was made in. */
  private unreported: (Move & { within?: Context })[];
  private readonly beatMs: number;
  private readonly wakeup = new Wakeup();
  private readonly ending = new AbortController();
  private readonly waiters: (() => void)[] = [];
  private registering: Promise<unknown> = Promise.resolve();
  private offline = false;
  private healthy = true;
  private lastBeatMs = performance.now();

  /** @internal */
  constructor(
    private readonly client: Client,
    private readonly holder: Holder,
    grant: Grant,
  ) {
    const { state } = holder.machine;
    this.lease = grant.lease;
    this.logged = grant.entity;
    this.beatMs = Math.floor(grant.ttlMs / 3);
    // A route out of stopping would pass an open order off as carried out.
    this.unreported = atRest(state) || grant.entity.order?.verb === 'stop' ? [] : route(grant.entity.state, state);
    this.fence = grant.fence;
    this.lock = grant.lock;
    this.permit = grant.entity.lease?.whenCutOff === 'freeze' ? new Permit(grant.ttlMs) : undefined;
    this.permit?.extend(grant.askedMs);
    // Otherwise every heartbeat, for ever, would join the trace that `attach` was called in.
    this.closed = context.with(ROOT_CONTEXT, () => {
      const running = this.run();
      void this.listen(grant.position);
      void this.keepAlive();
      return running;
    });
    this.freezer = this.permit && new Freezer(holder.machine, this.permit, this.ending.signal);
  }

  /** An operator's stop or pause that no later order has lifted. A process that restarts should honour it. */
  get standingOrder(): 'stop' | 'pause' | null {
    return this.logged.standingOrder;
  }

  /** Starts the agent as its standing order allows: after a stop not at all, and after a pause into `paused`. */
  async bringUp(): Promise<void> {
    const { standingOrder, holder } = this;
    if (standingOrder !== 'stop' && atRest(holder.machine.state)) await holder.operate('start');
    if (standingOrder === 'pause' && holder.machine.state === 'running') await holder.operate('pause');
  }

  /** Resolves when the log has every move so far, or as soon as Wakeline is found to be out of reach. */
  async reported(): Promise<void> {
    if (this.offline || this.ending.signal.aborted) return;
    this.wakeup.notify();
    await new Promise<void>((resolve) => this.waiters.push(resolve));
  }

  /** @internal One at a time, so that the last profile stands. */
  async register(profile: () => Profile): Promise<void> {
    const { signal } = this.ending;
    const send = (): Promise<unknown> => this.client.agents.register(this.holder.id, profile(), { signal });
    await (this.registering = this.registering.then(send, send));
  }

  /** Reports what is left to report, trying for at most `timeoutMs`, and gives up the lease. The state stays as it is. */
  async detach({ timeoutMs = 5000 }: { timeoutMs?: number } = {}): Promise<void> {
    await withDeadline(timeoutMs, [this.ending.signal], async (signal) => {
      while (this.unreported.length > 0 && !signal.aborted) await pause(20, signal);
    });
    this.ending.abort();
    await this.closed;
  }

  private async run(): Promise<WakelineError | undefined> {
    const { machine, reporter } = this.holder;
    const stopListening = machine.onMove((move) => this.enqueue(move));
    const lost = await this.hold();
    this.ending.abort();
    stopListening();
    this.release();
    if (lost) {
      reporter.log('error', 'lost lease', lost);
      await this.halt(lost.message);
      await this.reportWorkEnded();
    } else {
      this.lock?.release();
      await this.giveUpLease();
    }
    this.freezer?.end();
    await this.holder.close();
    return lost;
  }

  private async hold(): Promise<WakelineError | undefined> {
    const { signal } = this.ending;
    let deniedSinceMs: number | undefined;
    while (!signal.aborted) {
      try {
        await this.report();
        await this.beat();
        deniedSinceMs = undefined;
        if (this.offline) this.holder.reporter.log('warn', 'reached Wakeline again');
        this.offline = false;
        if (this.unreported.length === 0) this.act();
        if (this.unreported.length > 0) continue;
      } catch (error) {
        if (isError(error, 'lease_lost') || isError(error, 'not_found')) return error;
        // A denied heartbeat doesn't count, so the lease ends a term after the last good one. Until then a new token can save it.
        const denied = isError(error, 'unauthenticated') || isError(error, 'forbidden');
        if (denied && performance.now() - (deniedSinceMs ??= performance.now()) > 2 * this.beatMs) return error;
        if (!this.offline && !signal.aborted) this.holder.reporter.log('warn', 'failed to reach Wakeline', error);
        this.offline = true;
      }
      this.release();
      await this.wakeup.wait(this.offline ? Math.min(RETRY_MS, this.beatMs) : this.beatMs, signal);
    }
    return undefined;
  }

  private enqueue(move: Move): void {
    const full = this.unreported.push({ ...move, within: context.active() }) > MAX_UNREPORTED;
    if (full) this.unreported = route(this.logged.state, move.to);
    this.wakeup.notify();
  }

  /** Each move names the state that it leaves, so one that is sent twice is stored once. */
  private async report(): Promise<void> {
    for (let move, sent = 0; sent < MOVES_A_ROUND && (move = this.unreported[0]); sent++) {
      if (fits(move, this.logged.state)) {
        const { to, trigger } = move;
        const input = {
          to,
          trigger,
          from: this.logged.state,
          reason: move.reason?.slice(0, LIMITS.textChars),
          lease: this.lease,
        };
        try {
          const send = (options: CallOptions): Promise<{ entity: AgentSummary }> =>
            this.client.agents.transition(this.holder.id, input, options);
          this.logged = (await context.with(move.within ?? ROOT_CONTEXT, () => this.call(send))).entity;
        } catch (error) {
          if (!isError(error, 'invalid_transition') && !isError(error, 'state_mismatch')) throw error;
          await this.beat();
          continue;
        }
      }
      if (this.unreported[0] === move) this.unreported.shift();
    }
  }

  private async beat(): Promise<void> {
    const { holder } = this;
    const check = (signal: AbortSignal): Promise<boolean> =>
      abortable(holder.health(signal), signal).then(
        () => true,
        () => false,
      );
    this.healthy = holder.machine.state !== 'running' || (await withDeadline(this.beatMs / 2, [], check));
    this.logged = (await this.sendBeat()).entity;
  }

  private async sendBeat(): Promise<{ entity: AgentSummary }> {
    const { holder, lease, healthy } = this;
    const sentMs = performance.now();
    this.lastBeatMs = sentMs;
    const reply = await this.call((options) => this.client.agents.heartbeat(holder.id, { lease, healthy }, options));
    this.permit?.extend(sentMs);
    return reply;
  }

  /** The loop may be held up by a move that the log can't take. That must not look like silence. */
  private async keepAlive(): Promise<void> {
    for (const { signal } = this.ending; !signal.aborted; await pause(this.beatMs / 4, signal)) {
      if (performance.now() - this.lastBeatMs > 1.25 * this.beatMs) this.sendBeat().catch(() => undefined);
    }
  }

  private act(): void {
    const { machine } = this.holder;
    this.freezer?.resumeIfInTouch(this.logged);
    const step = nextStep(this.logged, machine.state, machine.busy);
    if (step.do === 'halt') void this.halt(this.logged.reason ?? `Wakeline has it as ${this.logged.state}`);
    if (step.do === 'report') {
      this.unreported = route(this.logged.state, step.to).map((move) => ({
        ...move,
        reason: machine.reason ?? undefined,
      }));
    }
    if (step.do === 'obey') {
      const { verb, by, reason, at, deadline, traceparent } = step.order;
      const cause = spanOf(traceparent);
      // Both times are Wakeline's, so this machine's clock can be wrong. A failure is in the log and the logger already.
      const allowedMs = Date.parse(deadline) - Date.parse(at);
      const obey = (): Promise<void> =>
        withDeadline(allowedMs, [], (signal) => machine.run(verb, { signal, by, reason }));
      context.with(cause ? trace.setSpanContext(ROOT_CONTEXT, cause) : ROOT_CONTEXT, obey).catch(() => undefined);
    }
  }

  /** Ends the agent's work through `onStop`, and leaves it failed, as the log has it. */
  private async halt(reason: string): Promise<void> {
    const { machine } = this.holder;
    if (!ORDERS.stop.from.includes(machine.state)) return;
    await machine.run('stop', { by: 'wakeline', reason }, 'failed').catch(() => undefined);
  }

  /** Live events only bring the next heartbeat forward. Without them, orders still come, a little later. */
  private async listen(after: number): Promise<void> {
    const { signal } = this.ending;
    try {
      const { id, onCapabilities, reporter } = this.holder;
      const filter = { kind: 'agent', id: onCapabilities ? undefined : id, after };
      const patient = !onCapabilities && this.beatMs <= RECHECK_MS;
      for await (const { event } of this.client.follow(filter, { signal, patient })) {
        const agent = idOf(event);
        if (agent === id && event.revision > this.logged.revision) this.wakeup.notify();
        const capabilities = onCapabilities && capabilitiesAfter(event);
        if (capabilities)
          Promise.resolve()
            .then(() => onCapabilities(agent, capabilities))
            .catch((error: unknown) => reporter.log('warn', 'failed in onCapabilities', error));
      }
    } catch (error) {
      this.holder.reporter.log('warn', 'lost live events', error);
    }
  }

  /** A successor waits until the work is known to have ended: on this host from the lock, and elsewhere from the log. */
  private async reportWorkEnded(): Promise<void> {
    const { id, machine, reporter } = this.holder;
    const { lock, lease } = this;
    if (!lock) return;
    const ended = machine.hooksEnded().then(() => lock.release());
    try {
      await withDeadline(HOOKS_END_MS, [], (limit) => abortable(ended, limit));
      await withDeadline(REPORT_END_MS, [], (signal) => this.client.agents.detach(id, { lease }, { signal }));
      lock.discard();
    } catch (error) {
      // A successor that has taken over needs no report.
      if (isError(error, 'lease_lost')) lock.discard();
      else reporter.log('warn', 'failed to report that its work has ended', error);
    }
  }

  private async giveUpLease(): Promise<void> {
    const { id, reporter } = this.holder;
    try {
      if (this.unreported.length > 0) throw new WakelineError('unavailable', 'its last moves could not be reported');
      await withDeadline(this.beatMs, [], (signal) => this.client.agents.detach(id, { lease: this.lease }, { signal }));
      this.lock?.discard();
    } catch (error) {
      reporter.log('warn', 'left lease to expire', error);
    }
  }

  private call<T>(send: (options: CallOptions) => Promise<T>): Promise<T> {
    return withDeadline(Math.max(this.beatMs, 1000), [this.ending.signal], (signal) => send({ signal, retryMs: 0 }));
  }

  private release(): void {
    for (const resolve of this.waiters.splice(0)) resolve();
  }
}
