import { isError, messageOf, ORDERS, RUNNER, unless } from '@wakeline/domain';
import { Agent, pause, withDeadline, type Attachment } from '@wakeline/sdk';
import { warningsOnly, type WorkerContext } from '@wakeline/worker';

const LOOK_MS = 1000;
const ATTACH_MS = 10_000;
/** Past this many, an agent is let go of as soon as it has no run. */
const MAX_IDLE = 100;

interface Hosting {
  runs: number;
  usedMs: number;
  /** Resolves after the first try to hold the agent. */
  tried: Promise<void>;
  done: Promise<void>;
}

/**
 * Holds the agents of this worker's runs, so that they are in the registry and can take orders. An agent that has a
 * process of its own, or that another worker holds, is left to that one.
 */
export class RunAgents {
  private readonly hostings = new Map<string, Hosting>();
  private readonly stopping = new AbortController();

  constructor(private readonly context: WorkerContext) {}

  async with(id: string, work: (hosted: Promise<void>) => Promise<void>): Promise<void> {
    const hosting = this.hostings.get(id) ?? this.begin(id);
    hosting.runs++;
    try {
      await work(hosting.tried);
    } finally {
      hosting.runs--;
      hosting.usedMs = performance.now();
    }
  }

  async stop(): Promise<void> {
    this.stopping.abort();
    await Promise.all([...this.hostings.values()].map(({ done }) => done));
  }

  private begin(id: string): Hosting {
    const first = this.attach(id);
    const hosting: Hosting = {
      runs: 0,
      usedMs: performance.now(),
      tried: first.then(() => undefined),
      done: Promise.resolve(),
    };
    this.hostings.set(id, hosting);
    hosting.done = this.keep(id, hosting, first);
    return hosting;
  }

  private async keep(id: string, hosting: Hosting, first: ReturnType<RunAgents['attach']>): Promise<void> {
    const { signal } = this.stopping;
    let held = await first;
    for (await pause(LOOK_MS, signal); !signal.aborted; await pause(LOOK_MS, signal)) {
      if (held?.lost) held = undefined;
      const lingers = performance.now() - hosting.usedMs < this.context.limits.idleMs && this.hostings.size <= MAX_IDLE;
      // One that was paused or stopped stays, since only a holder can resume or start it.
      if (hosting.runs === 0 && !(held && (lingers || held.agent.state !== 'running'))) break;
      held ??= await this.attach(id);
    }
    this.hostings.delete(id);
    if (held && ORDERS.stop.from.includes(held.agent.state))
      await held.agent.stop({ reason: signal.aborted ? 'its worker stopped' : 'it has no run' }).catch(() => undefined);
    await held?.attachment.detach();
  }

  private async attach(id: string): Promise<{ agent: Agent; attachment: Attachment; lost: boolean } | undefined> {
    const { client, limits, logger } = this.context;
    let attachment: Attachment | undefined;
    try {
      return await withDeadline(ATTACH_MS, [], async (signal) => {
        const known = await client.agents.get(id, {}, { signal, retryMs: 0 }).catch(unless('not_found'));
        if (known && (known.name !== RUNNER || known.lease)) return undefined;
        const agent = new Agent({
          ...{ id, name: RUNNER, version: '1', labels: known?.labels ?? {} },
          capabilities: [{ name: 'runs', version: '1', description: 'Runs blueprints' }],
          logger: warningsOnly(logger),
        });
        attachment = await agent.attach({ client, ttlMs: limits.ttlMs, isFenced: true, signal });
        const held = { agent, attachment, lost: false };
        void attachment.closed.then(() => (held.lost = true));
        await attachment.bringUp();
        return held;
      });
    } catch (error) {
      await attachment?.detach();
      const expected = isError(error, 'conflict') || (error as { transient?: boolean }).transient;
      if (!expected) logger.warn({ agent: id, error: messageOf(error) }, "failed to hold a run's agent");
      return undefined;
    }
  }
}
