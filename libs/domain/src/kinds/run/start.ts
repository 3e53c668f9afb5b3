// The decisions of the run command `start`. A run starts from a workflow, or from a version of a blueprint. With `from`
// it is a rerun: a new run that continues a failed or cancelled one, which is called its source.
import { DEFAULT_POOL, emit, inputHash, refuse, refuseErasedId, unchanged } from '../../core/index.js';
import type { Cause, DecisionContext, InternalCommand, Refusal } from '../../core/index.js';
import { needsControlFlow, type Blueprint, type Budget } from '../blueprint/definition.js';
import { stringifyWithLiterals, parseWithLiterals, withLiterals } from '../blueprint/literal.js';
import type { RerunOrigin, RunData, RunDecision } from './events.js';
import { startingPoint, type RerunSource, type StartingPoint } from './facts.js';
import { WORKER_PROTOCOL, type StartRunInput } from './inputs.js';
import { ownPool } from './own-pool.js';
import type { RunRecord } from './state.js';

const DEFAULT_TOKEN_BUDGET = 1_000_000;
const MAX_SHOWN_STEPS = 20;

/**
 * The input of `start`, with the fields that only a schedule or a parent can give, since the API's schema lacks them.
 */
export interface RunStart
  extends StartRunInput, Pick<RunData<'initialized'>, 'schedule' | 'scheduledAt' | 'parent' | 'depth' | 'startedBy'> {
  cause?: Cause;
  /** What is left of the parent's budget. It is the child's budget, unless the child's blueprint has a smaller one. */
  inheritedTokens?: number;
}

type StartFacts = { startingPoint: StartingPoint; inputHash: string };

export function start(input: RunStart, context: DecisionContext<StartFacts>): RunDecision {
  return input.workflow === undefined ? startBlueprint(input, context) : startWorkflow(input.workflow, input, context);
}

/**
 * How a schedule or a parent starts a run. The sender derives the run's id from an event of its own. So a run that has
 * that id is the wanted run, even if the sender's settings have changed since.
 */
export const startOnce: InternalCommand<RunRecord, RunStart, StartFacts> = {
  verb: 'start',
  facts: { inputHash, startingPoint },
  create: start,
  decide: () => unchanged,
};

/** Only workers know which workflows there are, so any name is accepted, and the run waits for a worker that has it. */
function startWorkflow(workflow: string, input: RunStart, { id, facts }: DecisionContext<StartFacts>): RunDecision {
  const data = {
    workflow,
    input: JSON.stringify(input.input),
    goal: input.goal ?? `Run the workflow ${workflow}`,
    agent: input.agent ?? workflow,
    pool: input.pool ?? DEFAULT_POOL,
    context: '{}',
    rcId: input.rcId ?? id,
    persistent: false,
    budget: withTokenLimit(input.budget, input),
    throttle: input.throttle,
    parent: input.parent,
    depth: input.depth,
    schedule: input.schedule,
    scheduledAt: input.scheduledAt,
    startedBy: input.startedBy,
    fingerprint: facts.inputHash,
  };
  return emit({ name: 'initialized', data }, input.cause);
}

/** Each of the run's settings comes from the input, or else from the source run, or else from the blueprint. */
function startBlueprint(input: RunStart, { id, facts }: DecisionContext<StartFacts>): RunDecision {
  const { blueprintId, version, source } = facts.startingPoint;
  if (input.from && !source) return refuse('unknown_run', `There is no run ${input.from}`, 'not_found');
  if (source?.run.flow.workflow) {
    return refuse('not_a_blueprint', `${input.from} is a run of a workflow; start it anew`);
  }
  if (!version) return refuseUnknownBlueprint(blueprintId, input.version);

  const definition = JSON.parse(version.definition) as Blueprint;
  const refusal = source && refuseIfMayNotRerun(source, definition, input);
  if (refusal) return refusal;

  const inherited = source?.initialized;
  // A blueprint that a rerun names again may have been given the budget that the source run lacked.
  const blueprintBudget = input.blueprint ? definition.budget : undefined;
  const data = {
    blueprint: { id: definition.id, version: version.version, hash: version.hash },
    definition: version.definition,
    goal: input.goal ?? inherited?.goal ?? definition.goal,
    agent: input.agent ?? inherited?.agent ?? definition.agent ?? definition.id,
    pool: input.pool ?? inherited?.pool ?? DEFAULT_POOL,
    context: mergeContexts(input, inherited),
    rcId: input.rcId ?? inheritedRcId(source) ?? id,
    persistent: input.persistent ?? inherited?.persistent ?? false,
    budget: withTokenLimit({ ...inherited?.budget, ...blueprintBudget, ...input.budget }, input),
    throttle: input.throttle ?? inherited?.throttle,
    protocol: needsControlFlow(definition) ? WORKER_PROTOCOL : undefined,
    parent: input.parent,
    depth: input.depth,
    from: source && rerunOriginOf(source, input.step),
    schedule: input.schedule,
    scheduledAt: input.scheduledAt ?? inherited?.scheduledAt,
    startedBy: input.startedBy,
    fingerprint: facts.inputHash,
  };
  return emit({ name: 'initialized', data }, input.cause ?? source?.run.origin);
}

function withTokenLimit(budget: Budget | undefined, { inheritedTokens }: RunStart): Budget {
  const { tokens = inheritedTokens ?? DEFAULT_TOKEN_BUDGET, ...otherLimits } = budget ?? {};
  return { tokens: Math.min(tokens, inheritedTokens ?? Infinity), ...otherLimits };
}

/** Decides a `start` whose id exists already. A retry with the same input changes nothing, and the rest are refused. */
export function startAgain(
  { id, fingerprint, erasure }: RunRecord,
  _input: StartRunInput,
  { facts }: DecisionContext<{ inputHash: string }>,
): RunDecision {
  if (erasure) return refuseErasedId(id);
  if (fingerprint === facts.inputHash) return unchanged;
  return refuse('exists', `There already is another run ${id}; use another id`);
}

export function refuseUnknownBlueprint(id: string | undefined, version: number | undefined): Refusal {
  const missing = version ? `version ${version} of the blueprint ${id}` : `blueprint ${id}`;
  const detail = `There is no ${missing}; add it with \`wakeline blueprint publish FILE\``;
  return refuse('unknown_blueprint', detail, 'not_found');
}

/** Lays the input's context over the source run's. The result is JSON text, which keeps the spelling of numbers. */
function mergeContexts({ context, asTyped }: StartRunInput, inherited: RunData<'initialized'> | undefined): string {
  const inheritedContext = parseWithLiterals(inherited?.context ?? '{}') as object;
  const givenContext = withLiterals(context, asTyped?.context) as object;
  return stringifyWithLiterals({ ...inheritedContext, ...givenContext });
}

/** A run's `rcId` is its own id by default. A rerun inherits only an `rcId` that a caller has chosen. */
function inheritedRcId(source: RerunSource | undefined): string | undefined {
  if (!source || source.initialized.rcId === source.run.id) return undefined;
  return source.initialized.rcId;
}

function refuseIfMayNotRerun(source: RerunSource, definition: Blueprint, input: StartRunInput): Refusal | null {
  const { id, outcome, phase, pool, blueprint } = source.run;
  if (outcome !== 'failed' && outcome !== 'cancelled') {
    const status = outcome ?? `is still ${phase}`;
    return refuse('not_failed', `${id} ${status}; only a failed or cancelled run can be repeated`);
  }
  if (blueprint?.id !== definition.id) {
    return refuse('other_blueprint', `${id} is a run of ${blueprint?.id}, not of ${definition.id}`);
  }
  if (!input.pool && pool === ownPool(id)) {
    const detail = `${id} had a worker of its own; use \`wakeline run FILE --from ${id}\`, or give a pool`;
    return refuse('own_worker', detail);
  }

  const step = rerunOriginOf(source, input.step)?.step ?? null;
  return step === null ? null : refuseIfUnknownStep(step, source, definition);
}

function refuseIfUnknownStep(step: string, source: RerunSource, definition: Blueprint): Refusal | null {
  const stepIds = definition.steps?.map(({ id }) => id) ?? plannedStepIdsOf(source);
  if (stepIds.includes(step)) return null;

  // A model's plan can't be checked here if the source is itself a rerun that ended before it had copied the plan.
  const isPlanInEarlierRun = stepIds.length === 0 && source.run.from;
  if (isPlanInEarlierRun) return null;

  const shownIds = stepIds.slice(0, MAX_SHOWN_STEPS);
  if (stepIds.length > MAX_SHOWN_STEPS) shownIds.push('…');
  const choices = shownIds.join(', ') || 'it has none';
  return refuse('unknown_step', `step must be one of the plan's (${choices}), not ${step}`, 'validation');
}

/** The run whose outputs a rerun reuses, and the first step that runs again. By default, where the source stopped. */
function rerunOriginOf(source: RerunSource, requestedStep: string | undefined): RerunOrigin | undefined {
  const { run, planned } = source;
  // A source that ended before it had a plan has nothing to continue from, so the new run simply begins again.
  if (!planned && !run.from && !requestedStep) return undefined;

  // A source that is itself a rerun, and that did no work of its own, stands for the run that it was continuing.
  const stoppedAt = run.from && endedWhileReusingOutputs(source) ? run.from : { run: run.id, step: run.step };
  return { run: stoppedAt.run, step: requestedStep ?? stoppedAt.step };
}

/** For a source that is itself a rerun: whether it ended while it was still only copying an earlier run's outputs. */
function endedWhileReusingOutputs(source: RerunSource): boolean {
  const { run, planned } = source;
  if (!planned) return true;

  const stepIds = plannedStepIdsOf(source);
  const stepsToReuse = run.from?.step ? stepIds.indexOf(run.from.step) : stepIds.length;
  return run.stepsDone < stepsToReuse && run.usage.steps === 0;
}

function plannedStepIdsOf({ planned }: RerunSource): string[] {
  return planned?.decisions.map(({ step }) => step) ?? [];
}
