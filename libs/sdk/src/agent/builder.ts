import type { Capability } from '@wakeline/domain';
import { Agent } from './agent.js';
import type { AgentOptions, CapabilityObserver, HealthCheck, Hook, Logger, Observer } from './options.js';

/**
 * Builds an {@link Agent} by chained calls. The result is the same as that of `new Agent(options)`.
 *
 * @example
 * const agent = new AgentBuilder('scout-1', 'scout', '1.0.0')
 *   .withCapability({ name: 'search', version: '1' })
 *   .onStart((signal) => database.connect({ signal }))
 *   .onStop(() => database.close())
 *   .withHealthCheck(() => database.ping())
 *   .build();
 */
export class AgentBuilder {
  private options: AgentOptions;

  /**
   * @param id The id by which Wakeline knows the agent, such as `scout-1`.
   * @param name What the agent is, such as `scout`. It never changes for an id.
   * @param version The version of the agent's code.
   */
  constructor(id: string, name: string, version: string) {
    this.options = { id, name, version };
  }

  /** Adds one thing that the agent can do. Others can find the agent by it. */
  withCapability(capability: Capability): this {
    return this.withCapabilities([capability]);
  }

  /** Adds several capabilities to those that were given before. */
  withCapabilities(capabilities: Capability[]): this {
    return this.withOptions({ capabilities: [...(this.options.capabilities ?? []), ...capabilities] });
  }

  /** Adds labels by which others can find the agent, such as `{ team: 'search' }`. */
  withLabels(labels: Record<string, string>): this {
    return this.withOptions({ labels: { ...this.options.labels, ...labels } });
  }

  /** Sends the agent's log lines to this logger. By default they go to stderr, as JSON. */
  withLogger(logger: Logger): this {
    return this.withOptions({ logger });
  }

  /** Sets the check that runs before each heartbeat and for each readiness probe, while the agent is running. */
  withHealthCheck(checkHealth: HealthCheck): this {
    return this.withOptions({ checkHealth });
  }

  /**
   * Has Wakeline retire the agent once it has ended and been idle for `retireAfterMs`, which is 10 minutes by default.
   */
  ephemeral(retireAfterMs?: number): this {
    return this.withOptions({ ephemeral: true, retireAfterMs });
  }

  /** Sets the hook that begins the agent's work. If the hook fails, it must undo its own part. */
  onStart(onStart: Hook): this {
    return this.withOptions({ onStart });
  }

  /** Sets the hook that ends the agent's work. It also runs after a failed pause or resume, and after a lost lease. */
  onStop(onStop: Hook): this {
    return this.withOptions({ onStop });
  }

  /** Sets the hook that suspends the agent's work. */
  onPause(onPause: Hook): this {
    return this.withOptions({ onPause });
  }

  /** Sets the hook that continues the agent's work after a pause. */
  onResume(onResume: Hook): this {
    return this.withOptions({ onResume });
  }

  /** Adds a function that is called with `(from, to)` for each transition. There may be several. */
  onStateChange(observer: Observer): this {
    return this.withOptions({ observers: [...(this.options.observers ?? []), observer] });
  }

  /** Sets the function that is called, while the agent is attached, when any agent's capabilities change. */
  onCapabilities(onCapabilities: CapabilityObserver): this {
    return this.withOptions({ onCapabilities });
  }

  /** Creates the agent. It throws a `validation` error if anything that the builder was given is not valid. */
  build(): Agent {
    return new Agent(this.options);
  }

  private withOptions(changes: Partial<AgentOptions>): this {
    this.options = { ...this.options, ...changes };
    return this;
  }
}
