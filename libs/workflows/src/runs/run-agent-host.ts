import { setMaxListeners } from 'node:events';
import { isError, messageOf, ORDERS, RUNNER_AGENT_NAME, ignoreError } from '@wakeline/domain';
import { Agent, sleep, withDeadline, type Attachment } from '@wakeline/sdk';
import { createWarningsOnlyLogger, type WorkerContext } from '@wakeline/worker';

const CHECK_INTERVAL_MS = 1000;
const ATTACH_TIMEOUT_MS = 10_000;
/** While the worker has more agents than this, an agent is released as soon as it has no run. */
const MAX_AGENTS_BEFORE_EVICTION = 100;

/** An agent whose lease this worker has taken. */
interface HeldAgent {
  agent: Agent;
  attachment: Attachment;
  isDetached: boolean;
}

/** This worker's use of one agent, whether or not the worker could take the agent's lease. */
interface AgentUse {
  activeRuns: number;
  lastUsedMs: number;
  /** Resolves after the first attempt to take the lease, whether or not that attempt succeeded. */
  ready: Promise<void>;
  /** Resolves when the worker has let go of the agent. */
  released: Promise<void>;
}

/**
 * Every run belongs to an agent, but that agent need not have a process of its own. This worker stands in for such
 * agents: it registers them and holds their leases, so that they are listed, and so that operators can pause or stop
 * them. An agent that has its own process, or that another worker holds, is left alone.
 */
export class RunAgentHost {
  private readonly usesByAgent = new Map<string, AgentUse>();
  private readonly stopping = new AbortController();

  constructor(private readonly context: WorkerContext) {
    // Each agent in use listens to this signal.
    setMaxListeners(0, this.stopping.signal);
  }

  /**
   * Holds an agent while `work` runs, and for a while afterwards. The work begins at once, and may wait for
   * `agentReady`.
   */
  async hostDuring(agentId: string, work: (agentReady: Promise<void>) => Promise<void>): Promise<void> {
    const use = this.usesByAgent.get(agentId) ?? this.beginHosting(agentId);
    use.activeRuns++;
    try {
      await work(use.ready);
    } finally {
      use.activeRuns--;
      use.lastUsedMs = performance.now();
    }
  }

  /** Stops every agent that this worker holds, and gives up its lease. */
  async stop(): Promise<void> {
    this.stopping.abort();
    await Promise.all([...this.usesByAgent.values()].map(({ released }) => released));
  }

  private beginHosting(agentId: string): AgentUse {
    const firstAttempt = this.tryToAttach(agentId);
    const use: AgentUse = {
      activeRuns: 0,
      lastUsedMs: performance.now(),
      ready: firstAttempt.then(() => undefined),
      released: Promise.resolve(),
    };
    this.usesByAgent.set(agentId, use);
    use.released = this.holdWhileNeeded(agentId, use, firstAttempt);
    return use;
  }

  /** While the agent is needed and this worker doesn't hold it, this keeps trying, since another holder may let go. */
  private async holdWhileNeeded(
    agentId: string,
    use: AgentUse,
    firstAttempt: Promise<HeldAgent | undefined>,
  ): Promise<void> {
    const { signal } = this.stopping;
    let held = await firstAttempt;
    for (;;) {
      await sleep(CHECK_INTERVAL_MS, signal);
      if (signal.aborted) break;

      if (held?.isDetached) held = undefined;
      if (!this.isStillNeeded(use, held)) break;
      held ??= await this.tryToAttach(agentId);
    }

    this.usesByAgent.delete(agentId);
    if (held) await this.stopAndDetach(held);
  }

  private isStillNeeded({ activeRuns, lastUsedMs }: AgentUse, held: HeldAgent | undefined): boolean {
    if (activeRuns > 0) return true;
    if (!held) return false;
    // An agent that was paused or stopped stays, because only a holder can carry out the order to resume or start it.
    if (held.agent.state !== 'running') return true;

    const wasUsedLately = performance.now() - lastUsedMs < this.context.limits.idleMs;
    return wasUsedLately && this.usesByAgent.size <= MAX_AGENTS_BEFORE_EVICTION;
  }

  private async stopAndDetach({ agent, attachment }: HeldAgent): Promise<void> {
    if (ORDERS.stop.from.includes(agent.state)) {
      const reason = this.stopping.signal.aborted ? 'its worker stopped' : 'it has no run';
      await agent.stop({ reason }).catch(() => undefined);
    }
    await attachment.detach();
  }

  /**
   * Returns undefined if the agent is not this worker's to hold, or if the attempt fails. The run continues either way.
   */
  private async tryToAttach(agentId: string): Promise<HeldAgent | undefined> {
    const { client, limits, logger } = this.context;
    let attachment: Attachment | undefined;
    try {
      return await withDeadline(ATTACH_TIMEOUT_MS, [], async (signal) => {
        const registered = await client.agents.get(agentId, {}, { signal, retryMs: 0 }).catch(ignoreError('not_found'));
        const belongsElsewhere = registered && (registered.name !== RUNNER_AGENT_NAME || registered.lease);
        if (belongsElsewhere) return undefined;

        const agent = this.createAgent(agentId, registered?.labels ?? {});
        // Wakeline checks each write of a run against the run's lease. `isFenced` says so, so that the agent's next
        // holder need not wait for this worker to end.
        attachment = await agent.attach({ client, ttlMs: limits.ttlMs, isFenced: true, signal });
        const held = { agent, attachment, isDetached: false };
        void attachment.closed.then(() => {
          held.isDetached = true;
        });

        await attachment.bringUp();
        return held;
      });
    } catch (error) {
      await attachment?.detach();
      // A conflict means that another worker was quicker, and an outage is logged elsewhere.
      const isExpected = isError(error, 'conflict') || (error as { transient?: boolean }).transient;
      if (!isExpected) logger.warn({ agent: agentId, error: messageOf(error) }, "failed to hold a run's agent");
      return undefined;
    }
  }

  /** The agent needs no hooks. When it is paused or stopped, Wakeline itself keeps its runs from beginning a step. */
  private createAgent(id: string, labels: Record<string, string>): Agent {
    return new Agent({
      id,
      name: RUNNER_AGENT_NAME,
      version: '1',
      labels,
      capabilities: [{ name: 'runs', version: '1', description: 'Runs blueprints' }],
      logger: createWarningsOnlyLogger(this.context.logger),
    });
  }
}
