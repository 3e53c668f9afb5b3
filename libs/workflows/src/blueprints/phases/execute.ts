// Runs a blueprint's two lists of steps on the engine: the plan, and `onFailure`.
import { orderSteps, type Step } from '@wakeline/domain';
import { Execution } from '../../engine/execution.js';
import type { ExecutionOptions } from '../../engine/steps.js';
import type { ClaimedRun } from '../claimed-run.js';
import { extendScopes, type Scopes } from '../scopes.js';
import { runPendingAfterHooks } from '../steps/hooks.js';
import { PlanPosition } from '../steps/plan-position.js';
import { runConcurrently } from '../steps/run-concurrently.js';
import type { StepReuse } from '../steps/step-reuse.js';
import { StepRunner } from '../steps/step-runner.js';
import type { Task } from '../steps/task.js';

/** The steps are `over` whether they succeeded or failed. They are `released` if this worker has given up its lease. */
type Status = 'over' | 'released';

export async function executePlan(
  run: ClaimedRun,
  scopes: Scopes,
  reuse: StepReuse,
  options: ExecutionOptions,
): Promise<Status> {
  const { journal, progress } = run;
  await runPendingAfterHooks(run, scopes);
  if (journal.summary.error) return 'over';

  const { concurrency = 1 } = progress.blueprint;
  const tasks = progress.plan.map((step, index) => ({ step, index, name: step.id, scopes }));
  const execution = new Execution(journal, options);
  const runner = new StepRunner(run, execution, { reuse, position: new PlanPosition(run, reuse) });
  // The plan is in an order in which each step is ready once the steps before it have ended.
  const isReady = concurrency > 1 ? createReadinessCheck(run) : undefined;
  return runToEnd(execution, () => runConcurrently(tasks, concurrency, (task) => runner.runTask(task), isReady));
}

/** These steps run one at a time, once the reflection has failed the run. Their own failures change no outcome. */
export async function executeFailureSteps(run: ClaimedRun, scopes: Scopes, options: ExecutionOptions): Promise<Status> {
  const { journal, progress, skills } = run;
  const { error } = journal.summary;
  const { onFailure } = progress.blueprint;
  if (!error || !onFailure) return 'over';

  const scopesWithError = extendScopes(scopes, 'error', { real: error, recorded: error });
  await runPendingAfterHooks(run, scopesWithError);
  const tasks = orderSteps(onFailure, (name) => skills.get(name)).ordered.map(({ step }) => ({
    step,
    index: progress.plan.length + onFailure.indexOf(step),
    name: step.id,
    scopes: scopesWithError,
  }));
  const execution = new Execution(journal, options);
  const runner = new StepRunner(run, execution);
  return runToEnd(execution, () => runConcurrently(tasks, 1, (task) => runner.runTask(task)));
}

async function runToEnd(execution: Execution, runSteps: () => Promise<unknown>): Promise<Status> {
  if ((await execution.run(runSteps)) === 'released') return 'released';
  if (execution.failure) {
    await execution.steps.settle();
    throw execution.failure.cause;
  }
  await execution.steps.cancelUnfinished();
  return 'over';
}

/** Only earlier steps count, so that a worker whose skills have other references than the planner's can't get stuck. */
function createReadinessCheck({ progress, skills, journal }: ClaimedRun): (task: Task) => boolean {
  const indexById = new Map(progress.plan.map(({ id }, index) => [id, index]));
  const { ordered } = orderSteps(progress.plan, (name) => skills.get(name));
  const needsByStep = new Map<Step, string[]>(ordered.map(({ step, needs }) => [step, needs]));

  return ({ step, index }) => {
    const earlierNeeds = needsByStep.get(step)?.filter((id) => (indexById.get(id) ?? Infinity) < index) ?? [];
    return earlierNeeds.every((id) => journal.history.stepResults.get(id)?.mayContinue);
  };
}
