import {
  DEFAULT_POOL,
  ignoreError,
  isPhaseBefore,
  messageOf,
  ownPool,
  WakelineError,
  type Phase,
} from '@wakeline/domain';
import { Secrets } from '@wakeline/worker';
import type { ExecutionOptions } from '../engine/steps.js';
import { logAndConvertError, throwIfTooManyWorkersLost } from '../engine/failures.js';
import { RunFailure } from '../engine/run-failure.js';
import type { RunJournal } from '../engine/run-journal.js';
import { inTraceOfStart } from '../engine/trace-context.js';
import { secretNamesOf, type JobDependencies } from '../runs/job-dependencies.js';
import { RunSkills } from '../skills/run-skills.js';
import type { ClaimedRun } from './claimed-run.js';
import { checkContext } from './phases/check-context.js';
import { executeFailureSteps, executePlan } from './phases/execute.js';
import { persistRun, serializeRunOutput, serializeWorkingMemory } from './phases/persist.js';
import { planRun } from './phases/plan.js';
import { loadScopes, selectMemories } from './phases/recall.js';
import { reflectOnRun } from './phases/reflect.js';
import { RunModel } from './run-model.js';
import { RunProgress } from './run-progress.js';
import { StepReuse } from './steps/step-reuse.js';

/**
 * Takes a blueprint's run through its phases: initialized, loaded, planning, executing, reflecting, persisted and
 * terminated. It begins at whichever phase the log has the run in, so the same code starts a new run and takes over an
 * interrupted one.
 */
export class BlueprintJob {
  constructor(
    private readonly dependencies: JobDependencies,
    private readonly journal: RunJournal,
    private readonly options: ExecutionOptions,
  ) {}

  /** Resolves when the run has ended, can only wait, or has been given back. */
  run(): Promise<void> {
    const { agent } = this.journal.summary;
    return this.dependencies.agentHost.hostDuring(agent, (agentReady) => this.prepareAndRun(agentReady));
  }

  /** `agentReady` resolves once this worker has tried to hold the run's agent. Only the steps wait for that. */
  private async prepareAndRun(agentReady: Promise<void>): Promise<void> {
    const run = await this.prepare();

    await inTraceOfStart(run.progress.firstEvent.traceparent, () =>
      this.runPhases(run, agentReady).catch((error: unknown) => this.terminateOrRethrow(run, error)),
    );

    const { id, phase, outcome, state } = this.journal.summary;
    run.logger.info({ run: id, phase, outcome, state }, outcome ? 'ended a run' : 'released a run');
  }

  private async prepare(): Promise<ClaimedRun> {
    const { client, logger, models, meter, hooks, env, secretsDir, skills: workerSkills } = this.dependencies;
    const { journal } = this;
    const { id, pool } = journal.summary;

    // Under `wakeline run FILE`, the run has a pool and a worker to itself. That pool has no settings of its own.
    const hasOwnWorker = pool === ownPool(id);
    const [progress, settings] = await Promise.all([
      RunProgress.follow(journal),
      client.settings.get(hasOwnWorker ? DEFAULT_POOL : pool, {}, journal.callOptions),
    ]);

    // A blueprint that came through the API must not read a shared worker's environment. So a blueprint's own list of
    // secrets counts only on a worker of its own.
    const secretNames = secretNamesOf(workerSkills);
    if (hasOwnWorker) secretNames.push(...(progress.blueprint.secrets ?? []));
    const secrets = new Secrets(env, secretsDir, secretNames);

    const opener = meter.openerFor({ run: id, lease: journal.lease.id });
    const model = new RunModel(journal, progress.modelResponses, models, settings, secrets, opener);
    const skills = new RunSkills(workerSkills, progress.blueprint);
    return { client, logger, journal, progress, hooks, secrets, model, skills };
  }

  private async runPhases(run: ClaimedRun, agentReady: Promise<void>): Promise<void> {
    const { journal, progress } = run;
    const isInPhase = (phase: Phase): boolean => journal.summary.phase === phase;

    // From `executing` on, this check fails only the step or the reflection, so that the run still reflects and
    // persists.
    if (isPhaseBefore(journal.summary.phase, 'executing')) throwIfTooManyWorkersLost(journal.summary);

    if (isInPhase('initialized')) await this.load(run);
    else if (isInPhase('executing')) await this.warnIfAgentChanged(run);
    // The scopes have the values for the blueprint's references. `real` has the texts of memories, and `recorded`,
    // which is for the run's history, has only their ids.
    const scopes = await loadScopes(run, progress);
    const earlierRun = await this.readEarlierRun(run);

    if (isInPhase('loaded')) await journal.write('advance', { to: 'planning' });

    if (isInPhase('planning')) {
      if (!progress.planned) await journal.write('plan', await planRun(run, scopes, earlierRun));
      await journal.write('advance', { to: 'executing' });
    }

    if (isInPhase('executing')) {
      await agentReady;
      const reuse = new StepReuse(run, scopes, earlierRun);
      if ((await executePlan(run, scopes, reuse, this.options)) === 'released') return;
      await journal.write('advance', { to: 'reflecting' });
    }

    if (isInPhase('reflecting')) {
      if (!progress.reflection) await journal.write('reflect', await reflectOnRun(run));
      if ((await executeFailureSteps(run, scopes, this.options)) === 'released') return;
      const memories = await persistRun(run, scopes.real);
      await journal.write('advance', { to: 'persisted', memories });
    }

    const working = journal.summary.persistent ? await serializeWorkingMemory(run, scopes.real) : undefined;
    await journal.write('advance', { to: 'terminated', working, output: await serializeRunOutput(run) });
  }

  /**
   * A failure before `executing` ends the run at once. Any other error ends only this job, and so does an outage or a
   * lost lease. The lease then expires, and another worker continues the run.
   */
  private async terminateOrRethrow(run: ClaimedRun, error: unknown): Promise<void> {
    const { journal } = run;
    const isOutage = error instanceof WakelineError && error.transient;
    if (isOutage || journal.lease.signal.aborted || !isPhaseBefore(journal.summary.phase, 'executing')) throw error;

    await journal.write('advance', { to: 'terminated', error: logAndConvertError(run, error, {}, 'internal') });
  }

  private async load(run: ClaimedRun): Promise<void> {
    checkContext(run);
    const agentHash = await this.checkWorkerAndHashAgent(run);
    const recalled = await selectMemories(run);
    await run.journal.write('advance', { to: 'loaded', agentHash, ...recalled });
  }

  /** A worker that takes a run over may have other skills, or another model, than the worker that loaded the run. */
  private async warnIfAgentChanged(run: ClaimedRun): Promise<void> {
    const agentHash = await this.checkWorkerAndHashAgent(run).catch(() => undefined);
    if (agentHash === run.progress.loaded?.agentHash) return;

    const message = 'It continues with other skills, or another model, than it was loaded with';
    if (!run.progress.warnings.has(message)) await run.journal.write('warn', { message });
  }

  /**
   * Throws with all that the run needs and this worker lacks. Otherwise it returns a hash of the agent's skills and
   * model.
   */
  private async checkWorkerAndHashAgent({ skills, secrets, model, journal }: ClaimedRun): Promise<string> {
    const missing = skills.listMissing(secrets, this.dependencies.env.PATH);

    let modelName: string | undefined;
    if (skills.needsModel) {
      try {
        const { provider, modelId } = await model.choose();
        modelName = `${provider}:${modelId}`;
      } catch (error) {
        missing.push(`a model (${messageOf(error)})`);
      }
    }

    if (missing.length > 0) throw new RunFailure('missing', `Its worker lacks ${missing.join('; ')}`);
    return skills.hashAgent(journal.summary.agent, modelName);
  }

  /** Reads the run that this run was started `--from`, if that run's plan or outputs may still be reused. */
  private async readEarlierRun({ client, journal, progress }: ClaimedRun): Promise<RunProgress | undefined> {
    const { from } = journal.summary;
    if (!from) return undefined;

    const reusableSteps = progress.plan.slice(0, Math.max(0, progress.reusableStepCount));
    const mayStillReuse = !progress.planned || reusableSteps.some(({ id }) => !progress.endedSteps.has(id));
    if (!mayStillReuse) return undefined;

    const earlierRun = await RunProgress.read(client, from.run, journal.callOptions).catch(ignoreError('not_found'));
    if (earlierRun) return earlierRun;

    // Running the steps again may repeat their effects, so a run that has begun no step fails instead.
    const message = `The run ${from.run} has been deleted, so its outputs can't be reused`;
    if (isPhaseBefore(journal.summary.phase, 'executing')) throw new RunFailure('missing', message);
    if (!progress.warnings.has(message)) await journal.write('warn', { message });
    return undefined;
  }
}
