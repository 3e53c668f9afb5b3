import {
  entityIdOf,
  eventType,
  isError,
  run,
  WORKER_PROTOCOL,
  type CloudEvent,
  type HistoryItem,
} from '@wakeline/domain';
import { Meter, type ModelSelector } from '@wakeline/models';
import { proxyUrlOf, type CallOptions, type ClientOptions } from '@wakeline/sdk';
import { pollAllPages, WorkLoop } from '@wakeline/worker';
import type {
  WorkCandidate,
  ClaimResult,
  Job,
  Lease,
  SecretOptions,
  WorkerContext,
  WorkSource,
} from '@wakeline/worker';
import { BlueprintJob } from '../blueprints/blueprint-job.js';
import { MAX_BACKOFF_MS } from '../engine/retries.js';
import { RunJournal } from '../engine/run-journal.js';
import { runWorkflow, workflowsByName } from '../functions/workflow-runner.js';
import type { Workflow } from '../functions/workflow.js';
import { ProxyRelay } from '../proxy/proxy-relay.js';
import { normalizeSkills } from '../skills/normalize-skills.js';
import type { Skill, SkillHooks } from '../skills/skill.js';
import type { JobDependencies } from './job-dependencies.js';
import { RunAgentHost } from './run-agent-host.js';
import { ThrottledRuns } from './throttled-runs.js';

/** The events after which a run may be queued. */
const QUEUEING_EVENTS = typesOf('initialized', 'requeued', 'approved', 'rejected', 'resolved', 'unwinding');
/** The events that come from outside while a worker holds a run, and that the run's code must react to. */
const RUN_NEWS = typesOf('resolved', 'unwinding');
const INITIALIZED = eventType(run.name, 'initialized');
const REQUEUED = eventType(run.name, 'requeued');
const TERMINATED = eventType(run.name, 'terminated');

/** A worker's options for executing runs. */
export interface RunOptions extends SecretOptions {
  /**
   * The functions, programs and prompts that a run's steps may use, by name. Give all workers of a pool the same
   * skills, because a run fails on a worker that lacks one of its skills.
   *
   * @example
   * new Worker({ skills: { commits: { command: ['git', 'log', '--oneline'] }, count: (text) => text.length } });
   */
  skills?: Record<string, Skill> | undefined;
  /**
   * The workflows that this worker runs, including those that they start as children. A worker takes only the runs of
   * its own workflows.
   *
   * @example
   * new Worker({ workflows: [triage, summarize] });
   */
  workflows?: readonly Workflow[] | undefined;
  /** Your functions that are called before and after each attempt at a step, in every run of a blueprint. */
  hooks?: SkillHooks | undefined;
  /**
   * The address of the model proxy, for `run.proxy()`. By default it is the variable `WAKELINE_PROXY_URL`, or else
   * Wakeline's own HTTP address.
   */
  proxyUrl?: string | undefined;
}

/** Limits a source to one run. Such a source subscribes to no events: its owner passes the run's events to the loop. */
export interface SingleRunOptions {
  id: string;
  /** Called with the reason when the run can't be claimed because its agent is paused or stopped. */
  onAgentOnHold: (reason: string) => void;
}

/**
 * The part of a worker that executes runs. It tells a `WorkLoop` how to find the queued runs of the worker's pool, how
 * to claim them and how to keep their leases. Each run that is claimed becomes a `BlueprintJob` or a `WorkflowJob`.
 */
export class RunWorkSource implements WorkSource {
  readonly kind = run.name;
  readonly workName = 'run';
  readonly concurrency: number;
  readonly loop: WorkLoop;
  readonly events?: (signal: AbortSignal) => AsyncIterable<HistoryItem>;
  private readonly dependencies: JobDependencies;
  private readonly workflows: Map<string, Workflow>;
  /** The journals of the runs that this worker holds. */
  private readonly journalsByRun = new Map<string, RunJournal>();
  private readonly throttledRuns = new ThrottledRuns();
  /** By run id, the agent of each run that the latest poll found. */
  private readonly agentByRun = new Map<string, string>();
  /**
   * The agents that were found paused or stopped since the latest poll began. Claims of their runs would be refused.
   */
  private readonly agentsOnHold = new Set<string>();
  /** By run id, the first event of each run that has started since the latest poll began, and is not claimed yet. */
  private readonly firstEventByRun = new Map<string, CloudEvent>();

  constructor(
    context: WorkerContext,
    models: ModelSelector,
    options: RunOptions & Pick<ClientOptions, 'url'>,
    private readonly singleRun?: SingleRunOptions,
  ) {
    const { skills = {}, hooks = {}, workflows = [], env = process.env, secretsDir } = options;
    const agentHost = new RunAgentHost(context);
    const meter = new Meter(context.client, context.logger);
    const proxyRelay = new ProxyRelay(context.client, () => proxyUrlOf(options));
    this.dependencies = {
      ...context,
      models,
      meter,
      proxyRelay,
      agentHost,
      hooks,
      env,
      secretsDir,
      skills: normalizeSkills(skills),
    };
    this.workflows = workflowsByName(workflows);
    this.concurrency = context.limits.maxRuns;
    if (!singleRun) this.events = (signal) => context.client.live(run.name, { signal });
    this.loop = new WorkLoop(this, context.logger);
  }

  /** Gives each run back after the step that it is in, or when `graceMs` is over. Then it stops the runs' agents. */
  async stop(graceMs: number): Promise<void> {
    await this.loop.stop(graceMs);
    const { agentHost, meter, proxyRelay } = this.dependencies;
    proxyRelay.stop();
    await Promise.all([agentHost.stop(), meter.stop()]);
  }

  async *find(signal: AbortSignal): AsyncGenerator<WorkCandidate> {
    if (this.singleRun) {
      yield { id: this.singleRun.id };
      return;
    }

    const { client, limits } = this.dependencies;
    const filter = { pool: limits.pool, state: 'queued', oldestFirst: true } as const;
    const queuedRuns = pollAllPages(signal, (page, options) => client.runs.list({ ...filter, ...page }, options));
    this.agentsOnHold.clear();
    this.agentByRun.clear();
    this.firstEventByRun.clear();
    this.throttledRuns.clear();
    for await (const { id, agent, startedBy, workflow, declinedBy, throttle } of queuedRuns) {
      // A claim of a workflow that this worker lacks is refused, which makes the run say so. Once is enough.
      if (workflow && declinedBy && !this.workflows.has(workflow)) continue;
      this.agentByRun.set(id, agent);
      const candidate = { id, owner: startedBy };
      if (!throttle || this.throttledRuns.add(throttle.key, candidate)) yield candidate;
    }
  }

  async claim(id: string, options: CallOptions): Promise<ClaimResult> {
    try {
      const result = await this.claimUnlessOnHold(id, options);
      this.offer(this.throttledRuns.remove(id));
      return result;
    } catch (error) {
      if (!isError(error, 'throttled')) this.offer(this.throttledRuns.remove(id));
      throw error;
    }
  }

  private async claimUnlessOnHold(id: string, options: CallOptions): Promise<ClaimResult> {
    const { client, limits } = this.dependencies;
    const { worker, pool, ttlMs } = limits;
    const agent = this.agentByRun.get(id);
    if (agent && this.agentsOnHold.has(agent)) return {};

    const input = { worker, pool, ttlMs, workflows: [...this.workflows.keys()], protocol: WORKER_PROTOCOL };
    const firstEvent = this.firstEventByRun.get(id);
    this.firstEventByRun.delete(id);
    const sentMs = performance.now();
    try {
      const reply = await client.runs.claim(id, input, options);
      const claim = { ...reply, sentMs, firstEvent };
      const job: Job = {
        lease: { id: reply.lease, ttlMs },
        run: (lease, draining) => this.execute(new RunJournal(client, claim, lease), draining),
      };
      return { job, owner: reply.entity.startedBy };
    } catch (error) {
      if (isError(error, 'agent_held')) {
        if (agent) this.agentsOnHold.add(agent);
        this.singleRun?.onAgentOnHold(error.message);
      }
      throw error;
    }
  }

  private async execute(journal: RunJournal, draining: AbortSignal): Promise<void> {
    const { id, workflow: name, throttle } = journal.summary;
    // Wakeline grants the claim of a workflow only to a worker that has it.
    const workflow = this.workflows.get(name ?? '');
    const options = { draining, maxBackoffInWorkerMs: MAX_BACKOFF_MS };

    this.journalsByRun.set(id, journal);
    try {
      if (workflow) await runWorkflow(this.dependencies, workflow, journal, options);
      else await new BlueprintJob(this.dependencies, journal, options).run();
    } finally {
      this.journalsByRun.delete(id);
      if (throttle) this.offer(this.throttledRuns.firstOf(throttle.key));
    }
  }

  private offer(candidate: WorkCandidate | undefined): void {
    if (candidate) this.loop.offer(candidate);
  }

  async heartbeat(id: string, lease: string, options: CallOptions): Promise<void> {
    const { revision } = await this.dependencies.client.runs.heartbeat(id, { lease }, options);
    this.journalsByRun.get(id)?.catchUpInBackground(revision);
  }

  release(id: string, lease: string, options: CallOptions): Promise<unknown> {
    return this.dependencies.client.runs.release(id, { lease, trigger: 'report' }, options);
  }

  /**
   * Returns whether the event's run may now be queued for this worker. `lease` is given if this worker holds that run.
   */
  onEvent(event: CloudEvent, lease: Lease | undefined): boolean {
    const { type, data } = event;
    // Of a run's outcomes, only a cancellation comes from outside. The holder reports every other outcome itself.
    const mayHaveEndedLease = type === REQUEUED || (type === TERMINATED && data.outcome === 'cancelled');
    // The heartbeat's reply tells the holder at once whether it still has the lease, and whether the run has news.
    if (mayHaveEndedLease || RUN_NEWS.includes(type)) lease?.sendHeartbeatNow();

    const { pool } = this.dependencies.limits;
    const mayBeInThisPool = (data.pool ?? pool) === pool;
    const mustWait = data.trigger === 'agent_held' || data.trigger === 'throttled';
    const lacksWorkflow = typeof data.workflow === 'string' && !this.workflows.has(data.workflow);
    const mayBeQueued = QUEUEING_EVENTS.includes(type) && mayBeInThisPool && !mustWait && !lacksWorkflow;
    const canClaimNow = this.loop.activeCount < this.concurrency;
    if (mayBeQueued && canClaimNow && type === INITIALIZED) this.firstEventByRun.set(entityIdOf(event), event);
    return mayBeQueued;
  }
}

function typesOf(...eventNames: string[]): string[] {
  return eventNames.map((name) => eventType(run.name, name));
}
