import {
  AgentState,
  isAtRest,
  messageOf,
  capabilityNamesOf,
  RegisterAgentInput,
  TransitionAgentInput,
  uptimeMsOf,
  validate,
  WakelineError,
} from '@wakeline/domain';
import type { Capability, OrderVerb } from '@wakeline/domain';
import { Client } from '../client/client.js';
import { abortable } from '../waiting.js';
import { acquireLease } from './acquire-lease.js';
import type { AttachOptions } from './attach-options.js';
import { Attachment, type AttachedAgent } from './attachment.js';
import { validateAgentOptions } from './options.js';
import type { AgentOptions, AgentProfile, HealthCheck, MoveOptions, Observer, OperationOptions } from './options.js';
import { serveProbes, type ProbeOptions, type Probes } from './probes.js';
import { AgentStateMachine } from './state-machine.js';
import { AgentTelemetry } from './telemetry.js';

/** What `agent.info()` returns: a copy of the agent's profile and state at that moment. */
export interface AgentInfo {
  /** The id by which Wakeline knows the agent. */
  id: string;
  /** What the agent is, such as `scout`. */
  name: string;
  /** The version of the agent's code. */
  version: string;
  /** The agent's state in this process. */
  state: AgentState;
  /** Why the agent came to this state, or null if no reason was given. */
  reason: string | null;
  /** What the agent can do. */
  capabilities: Capability[];
  /** The labels by which others find the agent. */
  labels: Record<string, string>;
  /**
   * When the last start reached `running`, in ISO 8601. It is null again once the agent has stopped, or starts anew.
   */
  startedAt: string | null;
  /** The time since `startedAt`. It is 0 unless the agent is running. */
  uptimeMs: number;
}

/**
 * An agent in this process: a state, and your hooks that start, stop, pause and resume its work. It works with no
 * server. After {@link Agent.attach}, Wakeline records its transitions, and operators can give it orders.
 *
 * Of concurrent calls to `start`, `pause` and `resume`, one wins and the others reject with `conflict`. A hook that
 * throws leaves the agent failed, and the call rejects with `internal`.
 *
 * @example
 * const agent = new Agent({
 *   id: 'scout-1',
 *   name: 'scout',
 *   version: '1.0.0',
 *   onStart: (signal) => database.connect({ signal }),
 *   onStop: () => database.close(),
 * });
 * const attachment = await agent.attach({ url: 'http://127.0.0.1:7420' });
 * await attachment.bringUp();
 */
export class Agent {
  readonly #id: string;
  #profile: AgentProfile;
  readonly #onCapabilities: AgentOptions['onCapabilities'];
  readonly #checkHealth: HealthCheck | undefined;
  readonly #telemetry: AgentTelemetry;
  readonly #stateMachine: AgentStateMachine;
  #attachment: Attachment | 'attaching' | undefined;

  /** Creates the agent in the state `unknown`. It throws a `validation` error if an option is not valid. */
  constructor(options: AgentOptions) {
    this.#profile = validateAgentOptions(options);
    this.#id = options.id;
    this.#onCapabilities = options.onCapabilities;
    this.#checkHealth = options.checkHealth;
    this.#telemetry = new AgentTelemetry(this, options.logger);
    this.#stateMachine = new AgentStateMachine({ ...options }, this.#telemetry);
    for (const observer of options.observers ?? []) this.onStateChange(observer);
  }

  /** The id by which Wakeline knows the agent. */
  get id(): string {
    return this.#id;
  }

  /** What the agent is, such as `scout`. */
  get name(): string {
    return this.#profile.name;
  }

  /** The version of the agent's code. */
  get version(): string {
    return this.#profile.version;
  }

  /** The agent's state in this process. During an outage, Wakeline's record of it may be behind. */
  get state(): AgentState {
    return this.#stateMachine.state;
  }

  /**
   * A number that is higher for each new lease on this agent, or undefined while the agent is not attached. Send it
   * with your writes, so that a store can refuse the writes of an earlier holder.
   *
   * @example
   * await sql`update cursors set position = ${position}, fence = ${agent.fence} where fence <= ${agent.fence}`;
   */
  get fence(): number | undefined {
    return this.#attachment instanceof Attachment ? this.#attachment.fence : undefined;
  }

  /** A copy of the list of what the agent can do. To change the list, call {@link Agent.setCapabilities}. */
  get capabilities(): Capability[] {
    return structuredClone(this.#profile.capabilities);
  }

  /** Whether the agent has a capability of this name, or a capability with a tool or a mode of this name. */
  can(name: string): boolean {
    return this.#profile.capabilities.flatMap(capabilityNamesOf).includes(name);
  }

  /**
   * Replaces all of the agent's capabilities. If the agent is attached, this resolves once Wakeline has stored them.
   *
   * @example
   * await agent.setCapabilities([...agent.capabilities, { name: 'translate', version: '1' }]);
   */
  async setCapabilities(capabilities: Capability[]): Promise<void> {
    this.#profile = validate(RegisterAgentInput, { ...this.#profile, capabilities });
    if (this.#attachment instanceof Attachment) await this.#attachment.register(() => this.#profile);
  }

  /** Returns a copy of the agent's profile and state. It makes no request to Wakeline. */
  info(): AgentInfo {
    const { id, name, version, capabilities } = this;
    const { state, reason, startedAt } = this.#stateMachine;
    const labels = { ...this.#profile.labels };
    return {
      id,
      name,
      version,
      state,
      reason,
      capabilities,
      labels,
      startedAt,
      uptimeMs: uptimeMsOf(this.#stateMachine, Date.now()),
    };
  }

  /**
   * Takes an unknown, stopped or failed agent to `starting`, runs `onStart`, and then takes the agent to `running`.
   *
   * If the agent is attached, this call, like `stop`, `pause` and `resume`, also waits until Wakeline has stored the
   * transitions, unless Wakeline can't be reached.
   *
   * @example
   * await agent.start({ signal: AbortSignal.timeout(30_000) });
   */
  start(options?: OperationOptions): Promise<void> {
    return this.#runOperation('start', options);
  }

  /**
   * Takes a starting, running or paused agent to `stopping`, runs `onStop`, and then takes the agent to `stopped`. If
   * another hook is running, its signal aborts, and it gets up to 5 s to return before `onStop` runs.
   *
   * @example
   * process.once('SIGTERM', () => agent.stop({ trigger: 'signal' }));
   */
  stop(options?: OperationOptions): Promise<void> {
    return this.#runOperation('stop', options);
  }

  /** Runs `onPause`, and then takes the agent from `running` to `paused`. If `onPause` fails, `onStop` runs too. */
  pause(options?: OperationOptions): Promise<void> {
    return this.#runOperation('pause', options);
  }

  /** Runs `onResume`, and then takes the agent from `paused` to `running`. If `onResume` fails, `onStop` runs too. */
  resume(options?: OperationOptions): Promise<void> {
    return this.#runOperation('resume', options);
  }

  /**
   * Changes the state without running a hook, and aborts the signal of any hook that is running. It throws `conflict`
   * if the transition is not allowed from the present state.
   *
   * @example
   * consumer.on('error', (error) => agent.setState('failed', { reason: error.message }));
   */
  setState(to: AgentState, options: MoveOptions = {}): void {
    this.#stateMachine.setState(validate(AgentState, to, 'state'), validateTransitionOptions(options));
  }

  /**
   * Calls the observer for every transition, in order. It returns a function that removes the observer.
   *
   * @example
   * const stopObserving = agent.onStateChange((from, to) => console.log(`${from} → ${to}`));
   */
  onStateChange(observer: Observer): () => void {
    return this.#stateMachine.onTransition(({ from, to }) => observer(from, to));
  }

  /**
   * Resolves if the agent is running and its `checkHealth` passes, and otherwise rejects with `unavailable`. Heartbeats
   * and the readiness probe report this result. A subclass may override the method to add checks.
   */
  async health(signal: AbortSignal = new AbortController().signal): Promise<void> {
    if (this.state !== 'running') {
      throw new WakelineError('unavailable', `${this.id} is ${this.state}, not running`, { reason: 'not_running' });
    }

    try {
      const result = await abortable(Promise.resolve(this.#checkHealth?.(signal)), signal);
      if (result === false) throw new Error('it returned false');
    } catch (cause) {
      throw new WakelineError('unavailable', `${this.id} fails its own check: ${messageOf(cause)}`, {
        cause,
        reason: 'unhealthy',
      });
    }
  }

  /**
   * Serves `/health/live`, which is always 200, and `/health/ready`, which is 200 while {@link Agent.health} resolves.
   *
   * @example
   * const probes = await agent.serveProbes({ port: 8081, host: '0.0.0.0' });
   */
  serveProbes(options: ProbeOptions): Promise<Probes> {
    return serveProbes((signal) => this.health(signal), options);
  }

  /**
   * Registers the agent with Wakeline and takes its lease. From then on, the agent sends heartbeats, reports its
   * transitions and carries out operators' orders. This does not start the agent: call `bringUp()` on the result.
   *
   * It rejects with `conflict` while another process holds the agent or may still be running it, unless `waitMs` is
   * given.
   *
   * @example
   * const attachment = await agent.attach({ url: 'nats://127.0.0.1:4222', waitMs: 20_000 });
   * await attachment.bringUp();
   */
  async attach(options: AttachOptions = {}): Promise<Attachment> {
    this.#checkMayAttach(options);

    const { id } = this;
    const client = options.client ?? new Client(options);
    const closeOwnClient = async (): Promise<void> => {
      if (!options.client) await client.close();
    };

    this.#attachment = 'attaching';
    try {
      const profile = this.#profile;
      const localAgent = { id, profile, telemetry: this.#telemetry, isAtRest: isAtRest(this.state) };
      const grant = await acquireLease(client, localAgent, options);

      const attachment = new Attachment(client, this.#asAttachedAgent(closeOwnClient), grant);
      void attachment.closed.then(() => {
        this.#attachment = undefined;
      });
      this.#attachment = attachment;

      // `setCapabilities` may have been called during the wait for the lease.
      if (profile !== this.#profile) await attachment.register(() => this.#profile);
      // An agent that was started before it attached has that state to report.
      if (!isAtRest(this.state)) await attachment.reported();
      return attachment;
    } catch (error) {
      // The caller gets no attachment to end, so a lease that was already granted must be given up here.
      if (this.#attachment instanceof Attachment) await this.#attachment.detach();
      this.#attachment = undefined;
      await closeOwnClient();
      throw error;
    }
  }

  #checkMayAttach({ whenCutOff }: AttachOptions): void {
    if (this.#attachment) {
      throw new WakelineError('conflict', `${this.id} is already attached`, { reason: 'lease_held' });
    }
    if (whenCutOff === 'freeze' && !this.#stateMachine.hasPauseHook) {
      throw new WakelineError('validation', `${this.id} can't freeze when it is cut off, because it has no onPause`);
    }
  }

  #asAttachedAgent(closeOwnClient: () => Promise<void>): AttachedAgent {
    return {
      id: this.id,
      stateMachine: this.#stateMachine,
      telemetry: this.#telemetry,
      health: (signal) => this.health(signal),
      start: () => this.start(),
      pause: () => this.pause(),
      onCapabilities: this.#onCapabilities,
      closeOwnClient,
    };
  }

  async #runOperation(verb: OrderVerb, options: OperationOptions = {}): Promise<void> {
    try {
      await this.#stateMachine.runOperation(verb, { ...options, ...validateTransitionOptions(options) });
    } finally {
      if (this.#attachment instanceof Attachment) await this.#attachment.reported();
    }
  }
}

/** A transition that Wakeline would refuse as malformed could never be reported, so it must not happen here either. */
function validateTransitionOptions({ reason, trigger }: MoveOptions): MoveOptions {
  return {
    reason: reason === undefined ? undefined : messageOf(reason),
    trigger: validate(TransitionAgentInput.shape.trigger, trigger, 'trigger'),
  };
}
