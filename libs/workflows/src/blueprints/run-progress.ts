import {
  parseWithLiterals,
  STEP_FIELDS_WITH_SPELLINGS,
  valueAt,
  WakelineError,
  withLiterals,
  withSpellingsOf,
} from '@wakeline/domain';
import type {
  Blueprint,
  CloudEvent,
  WithBlobsInlined,
  ReflectionReport,
  RunChange,
  RunData,
  Step,
} from '@wakeline/domain';
import { outputOf, parseStoredJson, readRunHistory, type CallOptions, type Client } from '@wakeline/sdk';
import { sha256 } from '@wakeline/worker';
import type { Attempt } from '../engine/run-history.js';
import type { RunJournal } from '../engine/run-journal.js';
import type { StepResult } from '../skills/skill.js';

/** The triggers with which a worker gives a run back on purpose, after it has run the hooks of the last attempt. */
const ORDERLY_RELEASE_TRIGGERS = ['between_steps', 'agent_held'];

/**
 * What a blueprint's run has done so far, beyond what the engine keeps: its phases, its plan, and its steps' outputs as
 * values. Like the engine's history, it is folded from the run's events alone.
 */
export class RunProgress {
  readonly blueprint: Blueprint;
  /** The values that the run was started with, over the blueprint's defaults. */
  readonly context: Record<string, unknown>;

  // The data of the events that end three of the phases.
  loaded: RunData<'loaded'> | undefined;
  planned: RunData<'planned'> | undefined;
  reflection: ReflectionReport | undefined;

  /** The steps in the order in which they run. */
  plan: Step[] = [];
  /** The last attempt, while no later event shows that its `after` hooks have run. */
  attemptAwaitingHooks: Attempt | undefined;

  /** By step id, the results as a skill's function gets them. */
  readonly results = createDictionary<StepResult>();
  /** The same results as a reference gets them: each number is spelled as its step printed it, such as `3.10`. */
  readonly resultsAsTyped = createDictionary<StepResult>();
  /** By step id, the last attempt of each step that has ended, without its input and its output. */
  readonly endedSteps = new Map<string, Pick<Attempt, 'skill' | 'attempt' | 'status' | 'fingerprint' | 'reads'>>();
  /** By name, the results of the items of loops, with each number spelled as it was printed. */
  readonly itemResults = new Map<string, StepResult & Pick<Attempt, 'reads'>>();
  /** By the name of a step or an item, the answer that a person gave to its `approval`. */
  readonly answers = new Map<string, unknown>();
  /** A hash of the results of all the steps that have ended. */
  resultsHash = '';

  readonly warnings = new Set<string>();

  /** By the call's key, the response of each model call that succeeded. It is empty if the response was not stored. */
  readonly modelResponses = new Map<string, string>();

  private constructor(
    /** The data of the run's first event. */
    readonly initialized: RunData<'initialized'>,
    readonly firstEvent: CloudEvent,
  ) {
    this.blueprint = parseStoredBlueprint(initialized.definition ?? '{}');
    // A literal is a number or a boolean that keeps the spelling that was typed, such as `3.10`.
    this.context = { ...this.blueprint.context, ...(parseWithLiterals(initialized.context) as object) };
  }

  /** Reads the progress of a run that has ended. */
  static async read(client: Client, id: string, options: CallOptions): Promise<RunProgress> {
    let progress: RunProgress | undefined;
    for await (const { change, event } of readRunHistory(client, id, options)) {
      progress = RunProgress.fold(progress, change, event);
    }
    return progress ?? throwForEmptyHistory(id);
  }

  /** Reads the progress of the journal's run, and keeps it up to date from then on. */
  static async follow(journal: RunJournal): Promise<RunProgress> {
    let progress: RunProgress | undefined;
    journal.subscribe((change, event) => {
      progress = RunProgress.fold(progress, change, event);
    });
    await journal.catchUp();
    return progress ?? throwForEmptyHistory(journal.summary.id);
  }

  private static fold(
    progress: RunProgress | undefined,
    change: WithBlobsInlined<RunChange>,
    event: CloudEvent,
  ): RunProgress | undefined {
    if (change.name === 'initialized') return new RunProgress(change.data, event);
    progress?.apply(change);
    return progress;
  }

  /** The steps of `onFailure` have the places after those of the plan. */
  stepAt(index: number): Step | undefined {
    return this.plan[index] ?? this.blueprint.onFailure?.[index - this.plan.length];
  }

  /**
   * For a run that was started from an earlier run: how many of the plan's first steps may reuse the earlier run's
   * outputs. It is -1 if the plan lacks the step to continue from, and for any other run.
   */
  get reusableStepCount(): number {
    const { from } = this.initialized;
    const hadFinishedAllSteps = from?.step === null;
    return hadFinishedAllSteps ? this.plan.length : this.plan.findIndex(({ id }) => id === from?.step);
  }

  private apply({ name, data }: WithBlobsInlined<RunChange>): void {
    switch (name) {
      case 'loaded':
        this.loaded = data;
        break;
      case 'planned':
        this.applyPlan(data);
        break;
      case 'began':
      case 'asked':
      case 'suspended':
      case 'reflecting':
        this.attemptAwaitingHooks = undefined;
        break;
      case 'requeued':
        if (ORDERLY_RELEASE_TRIGGERS.includes(data.trigger)) this.attemptAwaitingHooks = undefined;
        break;
      case 'called':
        if (!data.error) this.modelResponses.set(data.key, data.response ?? '');
        break;
      case 'attempted':
        this.applyAttempt(data);
        break;
      case 'resolved':
        if (data.kind === 'approval' && data.value) this.answers.set(data.step, parseStoredJson(data.value));
        break;
      case 'warned':
        this.warnings.add(data.message);
        break;
      case 'reflected':
        this.reflection = data;
        break;
    }
  }

  /** The event gives the order of the steps. It has the steps themselves only if a model wrote them. */
  private applyPlan(planned: RunData<'planned'>): void {
    const steps = planned.steps === undefined ? this.blueprint.steps : (parseStoredJson(planned.steps) as Step[]);
    const stepsById = new Map(steps?.map((step) => [step.id, step]));
    this.planned = planned;
    this.plan = planned.decisions.map(({ step: id, skill }) => stepsById.get(id) ?? { id, skill });
  }

  private applyAttempt(attempt: Attempt): void {
    const { step, skill, item, status, next, fingerprint, reads } = attempt;
    this.attemptAwaitingHooks = attempt;

    const hasStepEnded = next === 'continue' || next === 'fail';
    if (!hasStepEnded) return;

    const result = Object.freeze(resultOf(attempt));
    if (item !== undefined) {
      this.itemResults.set(step, { ...resultAsTypedOf(attempt, result), reads });
      return;
    }
    this.results[step] = result;
    this.resultsAsTyped[step] = resultAsTypedOf(attempt, result);
    this.endedSteps.set(step, { skill, attempt: attempt.attempt, status, fingerprint, reads });
    this.resultsHash = sha256(JSON.stringify([this.resultsHash, step, result]));
  }
}

function throwForEmptyHistory(id: string): never {
  throw new WakelineError('internal', `The history of the run ${id} has no beginning`);
}

/** An object with no prototype, for keys that users choose. A step may be called `constructor`. */
export function createDictionary<Value>(): Record<string, Value> {
  return Object.create(null) as Record<string, Value>;
}

/** An attempt's result, in which each number of a JSON output keeps the spelling that the step printed. */
export function resultAsTypedOf(attempt: Attempt, result = resultOf(attempt)): StepResult {
  const { output: json, isJson } = attempt;
  // An output that could not be parsed as JSON is its text, and has no numbers.
  if (!isJson || json === undefined || typeof result.output === 'string') return result;
  return { ...result, output: withSpellingsOf(json, result.output) };
}

function resultOf(attempt: Attempt): StepResult {
  const { status, error } = attempt;
  const statusWithoutError = status === 'skipped' ? status : 'succeeded';
  return {
    status: error ? 'failed' : statusWithoutError,
    output: outputOf(attempt) ?? null,
    ...(error && { error: error.message }),
  };
}

/** JSON loses spellings such as `3.10`, so they are stored in `asTyped`. This puts them back in their places. */
function parseStoredBlueprint(definition: string): Blueprint {
  const { asTyped, ...blueprint } = JSON.parse(definition) as Blueprint;
  const stepsWithSpellings = (list: 'steps' | 'onFailure'): Step[] | undefined =>
    blueprint[list]?.map((step, index) => {
      const typedFields = STEP_FIELDS_WITH_SPELLINGS.map((field) => {
        const spellings = valueAt(asTyped, [list, String(index), field]);
        return [field, withLiterals(step[field], spellings)] as const;
      });
      return { ...step, ...Object.fromEntries(typedFields) };
    });

  const context = withLiterals(blueprint.context, asTyped?.context) as Blueprint['context'];
  return { ...blueprint, context, steps: stepsWithSpellings('steps'), onFailure: stepsWithSpellings('onFailure') };
}
