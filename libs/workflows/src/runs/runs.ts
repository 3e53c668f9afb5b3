import { eventType, idOf, isError, run, type CloudEvent } from '@wakeline/domain';
import type { Models } from '@wakeline/models';
import { Dispatcher, pollAll, repeat, warnOf, type SecretOptions, type WorkerContext } from '@wakeline/worker';
import type { Skill, SkillHooks } from '../skills/skill.js';
import { resolveSkills } from '../skills/skills.js';
import { RunAgents } from './agents.js';
import { RunJob, type RunParts } from './job.js';
import { Journal } from './journal.js';

const POLL_MS = 1000;

const STARTS = ['initialized', 'requeued', 'approved', 'rejected'].map((name) => eventType(run.name, name));
const [REQUEUED, TERMINATED] = ['requeued', 'terminated'].map((name) => eventType(run.name, name));

export interface RunOptions extends SecretOptions {
  /** What the steps of runs may name: functions, programs and prompts. */
  skills?: Record<string, Skill> | undefined;
  hooks?: SkillHooks | undefined;
}

/** Runs the runs of a pool. */
export class Runs {
  readonly dispatcher: Dispatcher<RunJob>;
  private readonly parts: RunParts;
  private readonly draining = new AbortController();
  private readonly stopping = new AbortController();
  private loops: Promise<unknown> | undefined;
  /** The agents that held their runs at this poll, and the agent of each run that it found. */
  private held = new Set<string | undefined>();
  private agentOf = new Map<string, string>();

  /** `onHeld` is told why a run can't be claimed while its agent is paused or stopped. */
  constructor(
    context: WorkerContext,
    models: Models,
    options: RunOptions,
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
    const loop = (operation: string, work: () => unknown): Promise<void> =>
      repeat(POLL_MS, signal, work, warnOf(this.parts.logger, operation));
    this.loops = only
      ? loop('look for its run', () => this.dispatcher.consider(only, ''))
      : Promise.all([loop('listen for runs', listen), loop('poll for runs', () => this.poll())]);
  }

  hear(event: CloudEvent): void {
    const [id, { type, data }] = [idOf(event), event];
    // Any other outcome is reported by the run's holder.
    if (type === REQUEUED || (type === TERMINATED && data.outcome === 'cancelled'))
      this.dispatcher.running.get(id)?.job?.lease.check();
    const { pool } = this.parts.limits;
    if (STARTS.includes(type) && (data.pool ?? pool) === pool && data.trigger !== 'agent_held')
      this.dispatcher.hear(event);
  }

  /** A run is given back after the step that it is in, or when the grace is over. */
  async stop(grace: Promise<unknown>): Promise<void> {
    this.draining.abort();
    await this.dispatcher.stop(grace);
    this.stopping.abort();
    await Promise.all([this.loops, this.parts.agents.stop()]);
  }

  private async claim(id: string): Promise<{ job: RunJob | undefined; owner?: string }> {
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
    return { job: new RunJob(this.parts, new Journal(client, entity, lease, ttlMs)), owner: entity.startedBy };
  }

  /** Live events only make it quicker. This finds all that is queued, whatever was missed. */
  private async poll(): Promise<void> {
    const { client, limits } = this.parts;
    const filter = { pool: limits.pool, state: 'queued', oldestFirst: true } as const;
    const queued = pollAll(this.stopping.signal, (page, options) => client.runs.list({ ...filter, ...page }, options));
    this.held = new Set();
    this.agentOf = new Map();
    for await (const { id, agent, startedBy } of queued) {
      this.agentOf.set(id, agent);
      this.dispatcher.consider(id, startedBy);
    }
  }
}
