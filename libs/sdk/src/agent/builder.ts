import type { Capability } from '@wakeline/domain';
import { Agent } from './agent.js';
import type { AgentOptions, CapabilityObserver, HealthCheck, Hook, Logger, Observer } from './options.js';

/** The fluent way to give an agent its options. `build` validates them. */
export class AgentBuilder {
  private options: AgentOptions;

  constructor(id: string, name: string, version: string) {
    this.options = { id, name, version };
  }

  withCapability(capability: Capability): this {
    return this.withCapabilities([capability]);
  }

  withCapabilities(capabilities: Capability[]): this {
    return this.with({ capabilities: [...(this.options.capabilities ?? []), ...capabilities] });
  }

  withLabels(labels: Record<string, string>): this {
    return this.with({ labels: { ...this.options.labels, ...labels } });
  }

  withLogger(logger: Logger): this {
    return this.with({ logger });
  }

  withHealthCheck(checkHealth: HealthCheck): this {
    return this.with({ checkHealth });
  }

  ephemeral(retireAfterMs?: number): this {
    return this.with({ ephemeral: true, retireAfterMs });
  }

  onStart(onStart: Hook): this {
    return this.with({ onStart });
  }

  onStop(onStop: Hook): this {
    return this.with({ onStop });
  }

  onPause(onPause: Hook): this {
    return this.with({ onPause });
  }

  onResume(onResume: Hook): this {
    return this.with({ onResume });
  }

  onStateChange(observer: Observer): this {
    return this.with({ observers: [...(this.options.observers ?? []), observer] });
  }

  onCapabilities(onCapabilities: CapabilityObserver): this {
    return this.with({ onCapabilities });
  }

  build(): Agent {
    return new Agent(this.options);
  }

  private with(more: Partial<AgentOptions>): this {
    this.options = { ...this.options, ...more };
    return this;
  }
}
