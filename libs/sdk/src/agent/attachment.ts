import { context, ROOT_CONTEXT, trace, type Context } from '@opentelemetry/api';
import {
  isAtRest,
  capabilitiesAfter,
  entityIdOf,
  isError,
  LIMITS,
  ORDERS,
  parseTraceparent,
  WakelineError,
  type AgentSummary,
  type CloudEvent,
} from '@wakeline/domain';
import type { Lock } from '@wakeline/process';
import type { CallOptions } from '../client/api.js';
import type { Client } from '../client/client.js';
import { FOLLOW_RECHECK_INTERVAL_MS } from '../client/transport.js';
import { abortable, Wakeup, sleep, withDeadline } from '../waiting.js';
import type { AgentLeaseGrant } from './acquire-lease.js';
import { Freezer } from './freezer.js';
import type { AgentProfile, CapabilityObserver } from './options.js';
import { chooseHolderAction, isReportable, shortestPath, type OpenOrder } from './reconcile.js';
import type { AgentStateMachine, StateTransition } from './state-machine.js';
import type { AgentTelemetry } from './telemetry.js';
import { WorkPermit } from './work-permit.js';

const HEARTBEATS_PER_TTL = 3;
/** A heartbeat is overdue after this many of its intervals. */
const OVERDUE_AFTER_INTERVALS = 1.25;
const OVERDUE_CHECKS_PER_INTERVAL = 4;
const MIN_REQUEST_TIMEOUT_MS = 1000;
const OFFLINE_RETRY_MS = 500;

const MAX_UNREPORTED_TRANSITIONS = 1000;
const MAX_TRANSITIONS_BETWEEN_HEARTBEATS = 50;

const DEFAULT_DETACH_TIMEOUT_MS = 5000;
const DETACH_POLL_INTERVAL_MS = 20;
/** How long a holder that has lost its lease waits for its hooks, so that it can report that its work has ended. */
const HOOKS_END_TIMEOUT_MS = 30_000;
const REPORT_WORK_ENDED_TIMEOUT_MS = 5000;

/** What an attachment needs of its agent. The methods call the agent's own, which a subclass may override. */
export interface AttachedAgent {
  id: string;
  stateMachine: AgentStateMachine;
  telemetry: AgentTelemetry;
  health(signal: AbortSignal): Promise<void>;
  start(): Promise<void>;
  pause(): Promise<void>;
  onCapabilities: CapabilityObserver | undefined;
  /** Closes the client, unless the user passed it in to be shared. */
  closeOwnClient(): Promise<void>;
}

interface UnreportedTransition extends StateTransition {
  /** The trace in which the transition happened. Its report joins that trace. */
  traceContext?: Context;
}

/**
 * An agent's connection to Wakeline, which `agent.attach()` returns. It keeps the agent's lease with heartbeats,
 * reports the agent's transitions, and carries out operators' orders.
 *
 * During an outage the agent keeps running, and its transitions are reported afterwards. If the lease is lost, `onStop`
 * runs and the agent ends failed.
 *
 * @example
 * const attachment = await agent.attach();
 * await attachment.bringUp();
 *
 * process.once('SIGTERM', async () => {
 *   if (agent.state === 'running' || agent.state === 'paused') await agent.stop({ trigger: 'signal' });
 *   await attachment.detach();
 * });
 */
export class Attachment {
  /**
   * Resolves when the attachment is over: with undefined after `detach()`, or with the error if the lease was lost.
   *
   * @example
   * if (await attachment.closed) process.exitCode = 1;
   */
  readonly closed: Promise<WakelineError | undefined>;
  /** The id of the agent's lease. */
  readonly lease: string;
  /** A number that is higher for each new lease on the agent, so that a store can refuse an earlier holder's writes. */
  readonly fence: number;
  /** @internal Says until when work may continue. Only a holder that freezes when it is cut off has a permit. */
  readonly permit: WorkPermit | undefined;

  /** Pauses the agent when the permit lapses, and resumes the agent when Wakeline answers again. */
  private readonly freezer: Freezer | undefined;
  /**
   * Shows a successor on this host that this holder's work may still run. The lock is released when the work has ended,
   * and discarded once no successor will ask about it.
   */
  private readonly lock: Lock | undefined;
  private readonly heartbeatIntervalMs: number;
  /** Wakes the main loop before its next heartbeat is due. */
  private readonly wakeup = new Wakeup();
  private readonly closing = new AbortController();
  /** Resolves the calls of `reported()` that are waiting. */
  private readonly reportWaiters: (() => void)[] = [];

  /** The agent as the log had it in Wakeline's latest reply. */
  private loggedAgent: AgentSummary;
  private unreported: UnreportedTransition[];
  private lastRegistration: Promise<unknown> = Promise.resolve();
  private isOffline = false;
  private isHealthy = true;
  private lastHeartbeatSentMs = performance.now();

  /** @internal */
  constructor(
    private readonly client: Client,
    private readonly agent: AttachedAgent,
    grant: AgentLeaseGrant,
  ) {
    this.lease = grant.lease;
    this.fence = grant.fence;
    this.lock = grant.lock;
    this.loggedAgent = grant.entity;
    this.heartbeatIntervalMs = Math.floor(grant.ttlMs / HEARTBEATS_PER_TTL);

    // An agent that is already active first brings the log to its own state. That is wrong under an open order to stop:
    // any path out of `stopping` would close the order as if it had been carried out.
    const { state } = agent.stateMachine;
    const shouldReportState = !isAtRest(state) && grant.entity.order?.verb !== 'stop';
    this.unreported = shouldReportState ? shortestPath(grant.entity.state, state) : [];

    this.permit = grant.entity.lease?.whenCutOff === 'freeze' ? new WorkPermit(grant.ttlMs) : undefined;
    this.permit?.extend(grant.requestedAtMs);

    // Outside the root context, every heartbeat, for ever, would join the trace that `attach` was called in.
    this.closed = context.with(ROOT_CONTEXT, () => {
      const closed = this.runUntilClosed();
      void this.followEvents(grant.position);
      void this.sendOverdueHeartbeats();
      return closed;
    });
    this.freezer = this.permit && new Freezer(agent.stateMachine, this.permit, this.closing.signal);
  }

  /**
   * An operator's stop or pause that no later order has lifted, or null. It stays in force when the process restarts.
   * {@link Attachment.bringUp} honours it.
   */
  get standingOrder(): 'stop' | 'pause' | null {
    return this.loggedAgent.standingOrder;
  }

  /**
   * Starts the agent, as far as its standing order allows. Under a standing stop it does nothing, and under a standing
   * pause it starts the agent and then pauses it. Use this in place of `agent.start()` when your process begins, so
   * that a restart doesn't undo what an operator ordered.
   */
  async bringUp(): Promise<void> {
    const { standingOrder, agent } = this;
    if (standingOrder !== 'stop' && isAtRest(agent.stateMachine.state)) await agent.start();
    if (standingOrder === 'pause' && agent.stateMachine.state === 'running') await agent.pause();
  }

  /**
   * Resolves when Wakeline has stored every transition so far, or as soon as Wakeline is found to be unreachable.
   *
   * @example
   * agent.setState('failed', { reason: 'the queue is gone' });
   * await attachment.reported();
   */
  async reported(): Promise<void> {
    if (this.isOffline || this.closing.signal.aborted) return;
    this.wakeup.notify();
    await new Promise<void>((resolve) => this.reportWaiters.push(resolve));
  }

  /** @internal Registers the agent again. Registrations go one at a time, so that the latest profile is stored last. */
  async register(currentProfile: () => AgentProfile): Promise<void> {
    const { signal } = this.closing;
    const send = (): Promise<unknown> => this.client.agents.register(this.agent.id, currentProfile(), { signal });
    this.lastRegistration = this.lastRegistration.then(send, send);
    await this.lastRegistration;
  }

  /**
   * Reports the remaining transitions, and gives up the lease. It leaves the agent's state as it is, so stop the agent
   * first. If some transitions are still unreported after `timeoutMs` (5 s by default), the lease is left to expire.
   */
  async detach({ timeoutMs = DEFAULT_DETACH_TIMEOUT_MS }: { timeoutMs?: number } = {}): Promise<void> {
    await withDeadline(timeoutMs, [this.closing.signal], async (signal) => {
      while (this.unreported.length > 0 && !signal.aborted) await sleep(DETACH_POLL_INTERVAL_MS, signal);
    });
    this.closing.abort();
    await this.closed;
  }

  /** Runs the main loop, and cleans up after it. Returns the error if the lease was lost. */
  private async runUntilClosed(): Promise<WakelineError | undefined> {
    const { stateMachine, telemetry } = this.agent;
    const stopListening = stateMachine.onTransition((transition) => this.queueTransition(transition));
    const leaseLostError = await this.runMainLoop();

    this.closing.abort();
    stopListening();
    this.resolveReportWaiters();

    if (leaseLostError) {
      telemetry.log('error', 'lost lease', leaseLostError);
      await this.stopAsFailed(leaseLostError.message);
      await this.reportWorkEnded();
    } else {
      this.lock?.release();
      await this.giveUpLease();
    }

    this.freezer?.dispose();
    await this.agent.closeOwnClient();
    return leaseLostError;
  }

  /**
   * Reports transitions, sends a heartbeat and acts on its reply, strictly one after the other, so that the holder
   * never acts on a reply that a later reply has outdated. Returns the error if the lease is lost, or undefined on a
   * detach.
   */
  private async runMainLoop(): Promise<WakelineError | undefined> {
    const { signal } = this.closing;
    let deniedSinceMs: number | undefined;

    while (!signal.aborted) {
      try {
        await this.reportTransitions();
        await this.checkHealthAndSendHeartbeat();
        deniedSinceMs = undefined;
        if (this.isOffline) this.agent.telemetry.log('warn', 'reached Wakeline again');
        this.isOffline = false;

        if (this.unreported.length === 0) this.reconcileWithLog();
        // Reconciling may have queued transitions too.
        if (this.unreported.length > 0) continue;
      } catch (error) {
        if (isError(error, 'lease_lost') || isError(error, 'not_found')) return error;
        if (isError(error, 'unauthenticated') || isError(error, 'forbidden')) {
          // Wakeline ignores a denied heartbeat, so the lease expires one TTL after the last accepted heartbeat, which
          // was one interval before the first denial. Until then, a new token can save the lease.
          deniedSinceMs ??= performance.now();
          const deniedForMs = performance.now() - deniedSinceMs;
          if (deniedForMs > (HEARTBEATS_PER_TTL - 1) * this.heartbeatIntervalMs) return error;
        }
        if (!this.isOffline && !signal.aborted) this.agent.telemetry.log('warn', 'failed to reach Wakeline', error);
        this.isOffline = true;
      }

      this.resolveReportWaiters();
      const waitMs = this.isOffline ? Math.min(OFFLINE_RETRY_MS, this.heartbeatIntervalMs) : this.heartbeatIntervalMs;
      await this.wakeup.wait(waitMs, signal);
    }
    return undefined;
  }

  /** A queue that overflows in a long outage is replaced by the shortest path to the present state. */
  private queueTransition(transition: StateTransition): void {
    this.unreported.push({ ...transition, traceContext: context.active() });
    if (this.unreported.length > MAX_UNREPORTED_TRANSITIONS) {
      this.unreported = shortestPath(this.loggedAgent.state, transition.to);
    }
    this.wakeup.notify();
  }

  /** Sends the queued transitions in order, and drops any that no longer follows from the state in the log. */
  private async reportTransitions(): Promise<void> {
    for (let count = 0; count < MAX_TRANSITIONS_BETWEEN_HEARTBEATS; count++) {
      const transition = this.unreported[0];
      if (!transition) return;

      if (isReportable(transition, this.loggedAgent.state)) {
        try {
          await this.sendTransition(transition);
        } catch (error) {
          if (!isError(error, 'invalid_transition') && !isError(error, 'state_mismatch')) throw error;
          // The state in the log has changed. A heartbeat's reply brings the new state, for another look at the
          // transition.
          await this.checkHealthAndSendHeartbeat();
          continue;
        }
      }

      // The queue may have overflowed and been replaced during the request.
      if (this.unreported[0] === transition) this.unreported.shift();
    }
  }

  /** The command names the state that it leaves, so a transition that is sent twice is stored once. */
  private async sendTransition({ to, trigger, reason, traceContext }: UnreportedTransition): Promise<void> {
    const input = {
      to,
      trigger,
      from: this.loggedAgent.state,
      reason: reason?.slice(0, LIMITS.textChars),
      lease: this.lease,
    };
    const reply = await context.with(traceContext ?? ROOT_CONTEXT, () =>
      this.requestOnce((options) => this.client.agents.transition(this.agent.id, input, options)),
    );
    this.loggedAgent = reply.entity;
  }

  private async checkHealthAndSendHeartbeat(): Promise<void> {
    // Only a running agent has a health to check.
    this.isHealthy = this.agent.stateMachine.state === 'running' ? await this.passesHealthCheck() : true;
    const reply = await this.sendHeartbeat();
    this.loggedAgent = reply.entity;
  }

  /** A check that takes more than half of a heartbeat's interval fails, so that it can't cost the agent its lease. */
  private passesHealthCheck(): Promise<boolean> {
    return withDeadline(this.heartbeatIntervalMs / 2, [], (signal) =>
      abortable(this.agent.health(signal), signal).then(
        () => true,
        () => false,
      ),
    );
  }

  private async sendHeartbeat(): Promise<{ entity: AgentSummary }> {
    const input = { lease: this.lease, healthy: this.isHealthy };
    const sentMs = performance.now();
    this.lastHeartbeatSentMs = sentMs;

    const reply = await this.requestOnce((options) => this.client.agents.heartbeat(this.agent.id, input, options));
    this.permit?.extend(sentMs);
    return reply;
  }

  /** A transition that the log can't store may hold up the main loop. The lease must not expire because of that. */
  private async sendOverdueHeartbeats(): Promise<void> {
    const { signal } = this.closing;
    while (!signal.aborted) {
      const sinceLastHeartbeatMs = performance.now() - this.lastHeartbeatSentMs;
      const isOverdue = sinceLastHeartbeatMs > OVERDUE_AFTER_INTERVALS * this.heartbeatIntervalMs;
      // The main loop meets the same errors, and handles them.
      if (isOverdue) this.sendHeartbeat().catch(() => undefined);
      await sleep(this.heartbeatIntervalMs / OVERDUE_CHECKS_PER_INTERVAL, signal);
    }
  }

  /**
   * Acts on any difference between the agent here and the agent in the log. Call this only when every transition has
   * been reported.
   */
  private reconcileWithLog(): void {
    const { stateMachine } = this.agent;
    this.freezer?.resumeIfReconnected(this.loggedAgent);

    const action = chooseHolderAction(this.loggedAgent, stateMachine.state, stateMachine.isBusy);
    switch (action.type) {
      case 'carry-out-order':
        this.carryOutOrder(action.order);
        break;
      case 'stop-as-failed':
        void this.stopAsFailed(this.loggedAgent.reason ?? `Wakeline has it as ${this.loggedAgent.state}`);
        break;
      case 'report-state': {
        const reason = stateMachine.reason ?? undefined;
        const path = shortestPath(this.loggedAgent.state, action.state);
        this.unreported = path.map((transition) => ({ ...transition, reason }));
        break;
      }
    }
  }

  /** Begins the order's operation, in the trace of whoever gave the order. Heartbeats continue while the hook runs. */
  private carryOutOrder({ verb, by, reason, at, deadline, traceparent }: OpenOrder): void {
    const orderSpan = parseTraceparent(traceparent);
    const traceContext = orderSpan ? trace.setSpanContext(ROOT_CONTEXT, orderSpan) : ROOT_CONTEXT;
    // Both times are from Wakeline's clock, so it doesn't matter if this machine's clock is wrong.
    const timeoutMs = Date.parse(deadline) - Date.parse(at);

    const runOperation = (): Promise<void> =>
      withDeadline(timeoutMs, [], (signal) => this.agent.stateMachine.runOperation(verb, { signal, by, reason }));
    // The state machine has already logged a failure, and left the agent failed.
    context.with(traceContext, runOperation).catch(() => undefined);
  }

  /** Ends the agent's work through `onStop`, and leaves the agent failed, as it is in the log. */
  private async stopAsFailed(reason: string): Promise<void> {
    const { stateMachine } = this.agent;
    if (!ORDERS.stop.from.includes(stateMachine.state)) return;
    await stateMachine.runOperation('stop', { by: 'wakeline', reason }, 'failed').catch(() => undefined);
  }

  /**
   * Follows live events, to bring the next heartbeat forward when the agent changes in the log. Without live events,
   * orders still arrive in the replies to heartbeats, a little later. For `onCapabilities`, all agents are followed.
   */
  private async followEvents(after: number): Promise<void> {
    const { signal } = this.closing;
    const { id, onCapabilities, telemetry } = this.agent;
    const filter = { kind: 'agent', id: onCapabilities ? undefined : id, after };
    // The stream need not check for missed events if a heartbeat would reveal them as soon.
    const patient = !onCapabilities && this.heartbeatIntervalMs <= FOLLOW_RECHECK_INTERVAL_MS;

    try {
      for await (const { event } of this.client.follow(filter, { signal, patient })) {
        if (entityIdOf(event) === id && event.revision > this.loggedAgent.revision) this.wakeup.notify();
        this.notifyCapabilityObserver(event);
      }
    } catch (error) {
      telemetry.log('warn', 'lost live events', error);
    }
  }

  private notifyCapabilityObserver(event: CloudEvent): void {
    const { onCapabilities, telemetry } = this.agent;
    if (!onCapabilities) return;
    const capabilities = capabilitiesAfter(event);
    if (!capabilities) return;

    Promise.resolve()
      .then(() => onCapabilities(entityIdOf(event), capabilities))
      .catch((error: unknown) => telemetry.log('warn', 'failed in onCapabilities', error));
  }

  /**
   * After a lost lease, a successor waits until this holder's work is known to have ended. A successor on this host
   * learns that from the release of the lock, and a successor elsewhere from the `detach` command.
   */
  private async reportWorkEnded(): Promise<void> {
    const { id, stateMachine, telemetry } = this.agent;
    const { lock, lease } = this;
    // A holder has no lock if Wakeline checks each write of its work against a lease. No successor waits for it.
    if (!lock) return;

    const lockReleased = stateMachine.waitForHooksToEnd().then(() => lock.release());
    try {
      await withDeadline(HOOKS_END_TIMEOUT_MS, [], (signal) => abortable(lockReleased, signal));
      await withDeadline(REPORT_WORK_ENDED_TIMEOUT_MS, [], (signal) =>
        this.client.agents.detach(id, { lease }, { signal }),
      );
      lock.discard();
    } catch (error) {
      // `lease_lost` means that a successor has already taken over, and needs no report.
      if (isError(error, 'lease_lost')) lock.discard();
      else telemetry.log('warn', 'failed to report that its work has ended', error);
    }
  }

  private async giveUpLease(): Promise<void> {
    const { id, telemetry } = this.agent;
    try {
      // A detach would leave an outdated state in the log for good, whereas an expiry marks the agent as failed.
      if (this.unreported.length > 0) {
        throw new WakelineError('unavailable', 'its last transitions could not be reported');
      }
      await withDeadline(this.heartbeatIntervalMs, [], (signal) =>
        this.client.agents.detach(id, { lease: this.lease }, { signal }),
      );
      this.lock?.discard();
    } catch (error) {
      telemetry.log('warn', 'left lease to expire', error);
    }
  }

  /** Makes a request with a timeout and without the client's retries, because the main loop does the retrying. */
  private requestOnce<T>(send: (options: CallOptions) => Promise<T>): Promise<T> {
    const timeoutMs = Math.max(this.heartbeatIntervalMs, MIN_REQUEST_TIMEOUT_MS);
    return withDeadline(timeoutMs, [this.closing.signal], (signal) => send({ signal, retryMs: 0 }));
  }

  private resolveReportWaiters(): void {
    for (const resolve of this.reportWaiters.splice(0)) resolve();
  }
}
