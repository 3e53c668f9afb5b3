import {
  AgentState,
  atRest,
  messageOf,
  namesOf,
  Register,
  Transition,
  uptimeMs,
  validate,
  WakelineError,
} from '@wakeline/domain';
import type { Capability, OrderVerb } from '@wakeline/domain';
import { Client } from '../client/client.js';
import { abortable } from '../waiting.js';
import { acquire, type AttachOptions } from './acquire.js';
import { Attachment } from './attachment.js';
import { Machine } from './machine.js';
import { profileOf } from './options.js';
import type { AgentOptions, HealthCheck, MoveOptions, Observer, OperationOptions, Profile } from './options.js';
import { serveProbes, type ProbeOptions, type Probes } from './probes.js';
import { Reporter } from './reporter.js';

export interface AgentInfo {
  id: string;
  name: string;
  version: string;
  state: AgentState;
  reason: string | null;
  capabilities: Capability[];
  labels: Record<string, string>;
  startedAt: string | null;
  uptimeMs: number;
}

/** An agent in this process. It works alone, and `attach` puts it under Wakeline's supervision. */
export class Agent {
  readonly #id: string;
  #profile: Profile;
  readonly #onCapabilities: AgentOptions['onCapabilities'];
  readonly #check: HealthCheck | undefined;
  readonly #reporter: Reporter;
  readonly #machine: Machine;
  #attachment: Attachment | 'pending' | undefined;

  constructor(options: AgentOptions) {
    this.#profile = profileOf(options);
    this.#id = options.id;
    this.#onCapabilities = options.onCapabilities;
    this.#check = options.checkHealth;
    this.#reporter = new Reporter(this, options.logger);
    this.#machine = new Machine({ ...options }, this.#reporter);
    for (const observer of options.observers ?? []) this.onStateChange(observer);
  }

  get id(): string {
    return this.#id;
  }

  get name(): string {
    return this.#profile.name;
  }

  get version(): string {
    return this.#profile.version;
  }

  get state(): AgentState {
    return this.#machine.state;
  }

  /** While it is attached, a number that is higher for each lease. A store can refuse writes that carry an older one. */
  get fence(): number | undefined {
    return this.#attachment instanceof Attachment ? this.#attachment.fence : undefined;
  }

  get capabilities(): Capability[] {
    return structuredClone(this.#profile.capabilities);
  }

  /** Whether it has a capability, a tool or a mode of this name. */
  can(name: string): boolean {
    return this.#profile.capabilities.flatMap(namesOf).includes(name);
  }

  /** While it is attached, this resolves once the log has them. */
  async setCapabilities(capabilities: Capability[]): Promise<void> {
    this.#profile = validate(Register, { ...this.#profile, capabilities });
    if (this.#attachment instanceof Attachment) await this.#attachment.register(() => this.#profile);
  }

  info(): AgentInfo {
    const { id, name, version, capabilities } = this;
    const { state, reason, startedAt } = this.#machine;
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
      uptimeMs: uptimeMs(this.#machine, Date.now()),
    };
  }

  start(options?: OperationOptions): Promise<void> {
    return this.#operate('start', options);
  }

  stop(options?: OperationOptions): Promise<void> {
    return this.#operate('stop', options);
  }

  pause(options?: OperationOptions): Promise<void> {
    return this.#operate('pause', options);
  }

  resume(options?: OperationOptions): Promise<void> {
    return this.#operate('resume', options);
  }

  /** Moves to a state with no hook: to `failed`, say, when the agent's own work breaks. */
  setState(to: AgentState, options: MoveOptions = {}): void {
    this.#machine.set(validate(AgentState, to, 'state'), checked(options));
  }

  /** Calls the observer on every move, in order. It returns a function that removes it. */
  onStateChange(observer: Observer): () => void {
    return this.#machine.onMove(({ from, to }) => observer(from, to));
  }

  /** Rejects with `unavailable` unless the agent is running and its own check passes. A subclass may extend it. */
  async health(signal: AbortSignal = new AbortController().signal): Promise<void> {
    if (this.state !== 'running') {
      throw new WakelineError('unavailable', `${this.id} is ${this.state}, not running`, { reason: 'not_running' });
    }
    try {
      if ((await abortable(Promise.resolve(this.#check?.(signal)), signal)) === false)
        throw new Error('it returned false');
    } catch (cause) {
      throw new WakelineError('unavailable', `${this.id} fails its own check: ${messageOf(cause)}`, {
        cause,
        reason: 'unhealthy',
      });
    }
  }

  serveProbes(options: ProbeOptions): Promise<Probes> {
    return serveProbes((signal) => this.health(signal), options);
  }

  /** Registers the agent and takes its lease. From then on its moves are in the log, and it carries out orders. */
  async attach(options: AttachOptions = {}): Promise<Attachment> {
    if (this.#attachment)
      throw new WakelineError('conflict', `${this.id} is already attached`, { reason: 'lease_held' });
    if (options.whenCutOff === 'freeze' && !this.#machine.canPause)
      throw new WakelineError('validation', `${this.id} can't freeze when it is cut off, because it has no onPause`);
    const [id, machine, reporter] = [this.id, this.#machine, this.#reporter];
    const client = options.client ?? new Client(options);
    const close = async (): Promise<void> => (options.client ? undefined : client.close());
    this.#attachment = 'pending';
    try {
      const profile = this.#profile;
      const grant = await acquire(client, { id, reporter, profile, idle: atRest(this.state) }, options);
      const attachment = new Attachment(
        client,
        {
          id,
          machine,
          reporter,
          health: (signal) => this.health(signal),
          operate: (verb) => this[verb](),
          close,
          onCapabilities: this.#onCapabilities,
        },
        grant,
      );
      void attachment.closed.then(() => (this.#attachment = undefined));
      this.#attachment = attachment;
      if (profile !== this.#profile) await attachment.register(() => this.#profile);
      if (!atRest(this.state)) await attachment.reported();
      return attachment;
    } catch (error) {
      this.#attachment = undefined;
      await close();
      throw error;
    }
  }

  async #operate(verb: OrderVerb, options: OperationOptions = {}): Promise<void> {
    try {
      await this.#machine.run(verb, { ...options, ...checked(options) });
    } finally {
      if (this.#attachment instanceof Attachment) await this.#attachment.reported();
    }
  }
}

/** A move that Wakeline would refuse as malformed must not be made here either. */
function checked({ reason, trigger }: MoveOptions): MoveOptions {
  return {
    reason: reason === undefined ? undefined : messageOf(reason),
    trigger: validate(Transition.shape.trigger, trigger, 'trigger'),
  };
}
