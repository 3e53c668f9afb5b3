import { context, ROOT_CONTEXT, trace } from '@opentelemetry/api';
import {
  DEFAULT_POOL,
  isBefore,
  messageOf,
  ownPool,
  shorten,
  spanOf,
  WakelineError,
  type Phase,
} from '@wakeline/domain';
import type { Models } from '@wakeline/models';
import { Secrets, type WorkerContext } from '@wakeline/worker';
import { RunFailure, type SkillHooks } from '../skills/skill.js';
import { RunSkills, type Resolved } from '../skills/skills.js';
import type { RunAgents } from './agents.js';
import { checkContext } from './check-context.js';
import { Execution } from './execute.js';
import type { Journal } from './journal.js';
import { bringIn, keepWorking, persist, recall } from './memories.js';
import { RunModel } from './model.js';
import { plan } from './plan.js';
import { Progress } from './progress.js';
import { reflect } from './reflect.js';
import { Reuse } from './reuse.js';
import { failed, MAX_LOST, workersLost, type Scopes, type Work } from './work.js';

export interface RunParts extends WorkerContext {
  models: Models;
  agents: RunAgents;
  skills: ReadonlyMap<string, Resolved>;
  hooks: SkillHooks;
  env: Record<string, string | undefined>;
  secretsDir: string | undefined;
}

/** Takes one run through its phases, from wherever the log has it. */
export class RunJob {
  constructor(
    private readonly parts: RunParts,
    private readonly journal: Journal,
    /** Aborts when the worker begins to stop. The run is then given back after the step that it is in. */
    private readonly draining: AbortSignal,
  ) {}

  run(): Promise<void> {
    return this.parts.agents.with(this.journal.summary.agent, (hosted) => this.drive(hosted));
  }

  private async drive(hosted: Promise<void>): Promise<void> {
    const { client, logger, models, hooks, env, secretsDir, skills: own } = this.parts;
    const { journal } = this;
    const { id, pool } = journal.summary;
    const alone = pool === ownPool(id);
    const [progress, settings] = await Promise.all([
      Progress.read(client, id, journal.options),
      client.settings.get(alone ? DEFAULT_POOL : pool, {}, journal.options),
    ]);
    journal.progress = progress;
    // A blueprint that came through the API can't look into a shared worker's environment.
    const naming = [...own.values(), ...(alone ? [progress.blueprint] : [])];
    const secrets = new Secrets(
      env,
      secretsDir,
      naming.flatMap((named) => named.secrets ?? []),
    );
    const model = new RunModel(journal, models, settings, secrets);
    const work = {
      client,
      logger,
      journal,
      progress,
      hooks,
      secrets,
      model,
      skills: new RunSkills(own, progress.blueprint),
    };
    const started = spanOf(progress.start.traceparent);
    await context.with(started ? trace.setSpanContext(ROOT_CONTEXT, started) : ROOT_CONTEXT, () =>
      this.phases(work, hosted).catch(async (error: unknown) => {
        const away = error instanceof WakelineError && error.transient;
        if (away || journal.lease.signal.aborted || !isBefore(journal.summary.phase, 'executing')) throw error;
        await journal.write('advance', { to: 'terminated', error: failed(work, error, {}, 'internal') });
      }),
    );
    const { phase, outcome, state } = journal.summary;
    logger.info({ run: id, phase, outcome, state }, outcome ? 'ended a run' : 'let go of a run');
  }

  private async phases(work: Work, hosted: Promise<void>): Promise<void> {
    const { client, journal, progress } = work;
    const at = (phase: Phase): boolean => journal.summary.phase === phase;
    const { from, lostWorkers, persistent, stepsDone, phase } = journal.summary;
    if (lostWorkers >= MAX_LOST && isBefore(phase, 'executing')) throw workersLost();
    if (at('initialized')) {
      checkContext(work);
      const agentHash = await this.check(work);
      await journal.write('advance', { to: 'loaded', agentHash, ...(await recall(work)) });
    }
    if (phase === 'executing' && (await this.check(work).catch(() => undefined)) !== progress.loaded?.agentHash)
      await journal.write('warn', {
        message: 'It goes on with other skills, or another model, than it was loaded with',
      });
    const scopes = await bringIn(work, progress);
    const reuses = from && (!progress.planned || stepsDone < progress.reusable);
    const source = reuses ? await Progress.read(client, from.run, journal.options) : undefined;
    if (at('loaded')) await journal.write('advance', { to: 'planning' });
    if (at('planning')) {
      if (!progress.planned) await journal.write('plan', await plan(work, scopes, source));
      await journal.write('advance', { to: 'executing' });
    }
    if (at('executing')) {
      await hosted;
      const reuse = new Reuse(work, scopes, source);
      if (!(await new Execution(work, scopes, reuse, this.draining).run())) return;
      await journal.write('advance', { to: 'reflecting' });
    }
    if (at('reflecting')) {
      if (!progress.reflection) await journal.write('reflect', await reflect(work));
      await journal.write('advance', { to: 'persisted', memories: await persist(work, scopes.real) });
    }
    await journal.write('advance', { to: 'terminated', working: persistent ? await this.keep(scopes) : undefined });
  }

  /** Throws with all that is missing. Otherwise it gives the hash of the agent as it is equipped here. */
  private async check({ skills, secrets, model, journal }: Work): Promise<string> {
    const missing = skills.missing(secrets, this.parts.env.PATH);
    const lacksModel = (error: unknown): undefined => void missing.push(`a model (${messageOf(error)})`);
    const chosen = skills.needsModel ? await model.choose().catch(lacksModel) : undefined;
    if (missing.length > 0) throw new RunFailure('missing', `Its worker lacks ${missing.join('; ')}`);
    return skills.hash(journal.summary.agent, chosen && `${chosen.provider}:${chosen.modelId}`);
  }

  private async keep({ real }: Scopes): Promise<string> {
    const { working, dropped } = keepWorking(real);
    if (dropped.length > 0)
      await this.journal.write('warn', {
        message: shorten(`Its working memory has no room for ${dropped.join(', ')}`),
      });
    return working;
  }
}
