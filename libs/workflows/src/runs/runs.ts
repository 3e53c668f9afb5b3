import { eventType, isError, run, type CloudEvent, type HistoryItem } from '@wakeline/domain';
import type { Models } from '@wakeline/models';
import type { CallOptions } from '@wakeline/sdk';
import { pollAll, WorkLoop } from '@wakeline/worker';
import type { Candidate, Claim, Job, Lease, SecretOptions, WorkerContext, WorkSource } from '@wakeline/worker';
import type { Skill, SkillHooks } from '../skills/skill.js';
import { resolveSkills } from '../skills/skills.js';
import { RunAgents } from './agents.js';
import { RunJob, type RunParts } from './job.js';
import { Journal } from './journal.js';

/** The events after which a run may be queued. */
const QUEUEING_EVENTS = ['initialized', 'requeued', 'approved', 'rejected'].map((name) => eventType(run.name, name));
const REQUEUED = eventType(run.name, 'requeued');
const TERMINATED = eventType(run.name, 'terminated');

export interface RunOptions extends SecretOptions {
  /** What the steps of runs may name: functions, programs and prompts. */
  skills?: Record<string, Skill> | undefined;
  hooks?: SkillHooks | undefined;
}

/** Limits a source to one run. The caller passes that run's events to the loop. */
export interface SingleRun {
  id: string;
  /** Told why the run can't be claimed while its agent is paused or stopped. */
  onHeld: (why: string) => void;
}

/** The source of work for the runs of a pool. */
export class Runs implements WorkSource {
  readonly kind = run.name;
  readonly workName = 'run';
  readonly concurrency: number;
  readonly loop: WorkLoop;
  readonly events?: (signal: AbortSignal) => AsyncIterable<HistoryItem>;
  private readonly parts: RunParts;
  /** The agent of each run that the latest poll found. */
  private readonly agentOf = new Map<string, string>();
  /** The agents that were found paused or stopped since the latest poll began. Claims of their runs would be refused. */
  private readonly heldAgents = new Set<string>();

  constructor(
    context: WorkerContext,
    models: Models,
    options: RunOptions,
    private readonly single?: SingleRun,
  ) {
    const { skills = {}, hooks = {}, env = process.env, secretsDir } = options;
    const agents = new RunAgents(context);
    this.parts = { ...context, models, agents, hooks, env, secretsDir, skills: resolveSkills(skills) };
    this.concurrency = context.limits.maxRuns;
    if (!single) this.events = (signal) => context.client.live(run.name, { signal });
    this.loop = new WorkLoop(this, context.logger);
  }

  /** A run is given back after the step that it is in, or when the grace is over. */
  async stop(graceMs: number): Promise<void> {
    await this.loop.stop(graceMs);
    await this.parts.agents.stop();
  }

  async *find(signal: AbortSignal): AsyncGenerator<Candidate> {
    if (this.single) {
      yield { id: this.single.id };
      return;
    }
    const { client, limits } = this.parts;
    const filter = { pool: limits.pool, state: 'queued', oldestFirst: true } as const;
    const queued = pollAll(signal, (page, options) => client.runs.list({ ...filter, ...page }, options));
    this.heldAgents.clear();
    this.agentOf.clear();
    for await (const { id, agent, startedBy } of queued) {
      this.agentOf.set(id, agent);
      yield { id, owner: startedBy };
    }
  }

  async claim(id: string, options: CallOptions): Promise<Claim> {
    const { client, limits } = this.parts;
    const { worker, pool, ttlMs } = limits;
    const agent = this.agentOf.get(id);
    if (agent && this.heldAgents.has(agent)) return {};
    try {
      const { entity, lease } = await client.runs.claim(id, { worker, pool, ttlMs }, options);
      const job: Job = {
        lease: { id: lease, ttlMs },
        run: (held, draining) => new RunJob(this.parts, new Journal(client, entity, held), draining).run(),
      };
      return { job, owner: entity.startedBy };
    } catch (error) {
      if (isError(error, 'agent_held')) {
        if (agent) this.heldAgents.add(agent);
        this.single?.onHeld(error.message);
      }
      throw error;
    }
  }

  heartbeat(id: string, lease: string, options: CallOptions): Promise<unknown> {
    return this.parts.client.runs.heartbeat(id, { lease }, options);
  }

  release(id: string, lease: string, options: CallOptions): Promise<unknown> {
    return this.parts.client.runs.release(id, { lease, trigger: 'report' }, options);
  }

  onEvent({ type, data }: CloudEvent, lease: Lease | undefined): boolean {
    // Any other outcome is reported by the run's holder.
    if (type === REQUEUED || (type === TERMINATED && data.outcome === 'cancelled')) lease?.check();
    const { pool } = this.parts.limits;
    return QUEUEING_EVENTS.includes(type) && (data.pool ?? pool) === pool && data.trigger !== 'agent_held';
  }
}
