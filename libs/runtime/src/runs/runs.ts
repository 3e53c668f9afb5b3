import { eventType, idOf, isError, run, type CloudEvent } from '@wakeline/domain';
import { withDeadline } from '@wakeline/sdk';
import { repeat, type WorkerContext } from '../context.js';
import { Dispatcher } from '../dispatcher.js';
import type { Models } from '../models/models.js';
import type { WorkerOptions } from '../options.js';
import { resolveSkills } from '../skills/skills.js';
import { RunAgents } from './agents.js';
import { RunJob, type RunParts } from './job.js';
import { Journal } from './journal.js';

const POLL_MS = 1000;
const POLLED = 200;

const STARTS = ['initialized', 'requeued', 'approved', 'rejected'].map((name) => eventType(run.name, name));
const [REQUEUED, TERMINATED] = ['requeued', 'terminated'].map((name) => eventType(run.name, name));

/** Runs the runs of a pool. */
export class Runs {
  readonly dispatcher: Dispatcher<RunJob>;
  private readonly parts: RunParts;
  private readonly draining = new AbortController();
  private readonly stopping = new AbortController();
  private loops: Promise<unknown> | undefined;
  private cursor: string | undefined;
  /** The agents that held their runs at this poll, and the agent of each run that it found. */
  private held = new Set<string | undefined>();
  private agentOf = new Map<string, string>();

  /** `onHeld` is told why a run can't be claimed while its agent is paused or stopped. */
  constructor(
    context: WorkerContext,
    models: Models,
    options: WorkerOptions,
    private readonly onHeld?: (why: string) => void,
  ) {
    const { skills = {}, hooks = {}, env = process.env, secretsDir } = options;
    const agents = new RunAgents(context);
    this.parts = {
      ...context,
      models,
      agents,
      hooks,
      env,
      secretsDir,
      skills: resolveSkills(skills),
      draining: this.draining.signal,
    };
    const { limits, logger } = context;
    this.dispatcher = new Dispatcher({
      names: ['run', 'run'],
      most: limits.maxRuns,
      logger,
      claim: (id) => this.claim(id),
    });
  }

  /** Looks for the pool's runs, or for just one. Whoever names one passes its events to `hear`. */
  start(only?: string): void {
    const { signal } = this.stopping;
    const listen = async (): Promise<void> => {
      for await (const { event } of this.parts.client.live(run.name, { signal })) this.hear(event);
    };
    this.loops = only
      ? repeat(POLL_MS, signal, () => this.dispatcher.consider(only))
      : Promise.all([repeat(POLL_MS, signal, listen), repeat(POLL_MS, signal, () => this.poll())]);
  }

  hear(event: CloudEvent): void {
    const [id, { type, data }] = [idOf(event), event];
    // Any other outcome is reported by the run's holder.
    if (type === REQUEUED || (type === TERMINATED && data.outcome === 'cancelled'))
      this.dispatcher.running.get(id)?.job?.lease.check();
    const { pool } = this.parts.limits;
    if (STARTS.includes(type) && (data.pool ?? pool) === pool && data.trigger !== 'agent_held')
      this.dispatcher.consider(id);
  }

  /** A run is given back after the step that it is in, or when the grace is over. */
  async stop(grace: Promise<unknown>): Promise<void> {
    this.draining.abort();
    await this.dispatcher.stop(grace);
    this.stopping.abort();
    await Promise.all([this.loops, this.parts.agents.stop()]);
  }

  private async claim(id: string): Promise<{ job: RunJob | undefined }> {
    const { client, limits } = this.parts;
    const { worker, pool, ttlMs } = limits;
    const agent = this.agentOf.get(id);
    if (agent && this.held.has(agent)) return { job: undefined };
    const { entity, lease } = await client.runs
      .claim(id, { worker, pool, ttlMs }, { retryMs: 2000 })
      .catch((error: unknown) => {
        if (isError(error, 'agent_held')) {
          this.held.add(agent);
          this.onHeld?.(error.message);
        }
        throw error;
      });
    return { job: new RunJob(this.parts, new Journal(client, entity, lease, ttlMs)) };
  }

  /** Live events only make it quicker. It reads a page at a time, in a ring, so that held runs hide none behind them. */
  private async poll(): Promise<void> {
    const { client, limits } = this.parts;
    const filter = {
      pool: limits.pool,
      state: 'queued',
      oldestFirst: true,
      limit: POLLED,
      cursor: this.cursor,
    } as const;
    const { items, next } = await withDeadline(5000, [this.stopping.signal], (signal) =>
      client.runs.list(filter, { signal, retryMs: 0 }),
    );
    [this.cursor, this.held] = [next ?? undefined, new Set()];
    this.agentOf = new Map(items.map(({ id, agent }) => [id, agent]));
    for (const { id } of items) this.dispatcher.consider(id);
  }
}
