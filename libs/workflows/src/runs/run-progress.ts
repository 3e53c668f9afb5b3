import { parseWithLiterals, valueAt, WakelineError, withLiterals, withSpellingsOf } from '@wakeline/domain';
import type {
  AttemptReport,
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
import type { StepResult } from '../skills/skill.js';

/** The record of one finished attempt at a step. */
export type Attempt = WithBlobsInlined<AttemptReport>;

/** The triggers with which a worker gives a run back on purpose, after it has run the hooks of the last attempt. */
const ORDERLY_RELEASE_TRIGGERS = ['between_steps', 'agent_held'];

/** What has happened at the step that the run has come to. */
interface CurrentStep {
  /** The failed attempts since the step began, or since a person last approved it. */
  failureCount: number;
  lastAttempt?: Attempt;
  /** When the last attempt was recorded, by Wakeline's clock. */
  lastAttemptAt?: string;
  isApproved?: boolean;
  approvalNote?: string | undefined;
}

/**
 * All that a run has done so far, as its worker needs to know it. It is folded from the run's events alone: first from
 * the stored events, and then from each event that this worker adds. So a worker that takes a run over knows exactly
 * what the last worker knew, and a takeover needs no code of its own.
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
  currentStep: CurrentStep = { failureCount: 0 };
  /** The last attempt, while no later event shows that its `after` hooks have run. */
  attemptAwaitingHooks: Attempt | undefined;

  /** By step id, the results as a skill's function gets them. */
  readonly results = createDictionary<StepResult>();
  /** The same results as a reference gets them: each number is spelled as its step printed it, such as `3.10`. */
  readonly resultsAsTyped = createDictionary<StepResult>();
  /** By step id, the last attempt of each step that has ended, without its input and its output. */
  readonly endedSteps = new Map<string, Pick<Attempt, 'skill' | 'attempt' | 'status' | 'fingerprint' | 'reads'>>();
  /** A hash of the results of all the steps that have ended. */
  resultsHash = '';
  totalOutputChars = 0;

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

  static async read(client: Client, id: string, options: CallOptions): Promise<RunProgress> {
    let progress: RunProgress | undefined;
    for await (const { change, event } of readRunHistory(client, id, options)) {
      if (change.name === 'initialized') progress = new RunProgress(change.data, event);
      else progress?.apply(change, event.time);
    }

    if (!progress) throw new WakelineError('internal', `The history of the run ${id} has no beginning`);
    return progress;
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

  apply({ name, data }: WithBlobsInlined<RunChange>, time: string): void {
    switch (name) {
      case 'loaded':
        this.loaded = data;
        break;
      case 'planned':
        this.applyPlan(data);
        break;
      case 'began':
      case 'asked':
        this.attemptAwaitingHooks = undefined;
        break;
      case 'requeued':
        if (ORDERLY_RELEASE_TRIGGERS.includes(data.trigger)) this.attemptAwaitingHooks = undefined;
        break;
      case 'called':
        if (!data.error) this.modelResponses.set(data.key, data.response ?? '');
        break;
      case 'attempted':
        this.applyAttempt(data, time);
        break;
      case 'approved':
        this.currentStep = { ...this.currentStep, failureCount: 0, isApproved: true, approvalNote: data.note };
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

  private applyAttempt(attempt: Attempt, time: string): void {
    const { step, skill, status, next, error, fingerprint, reads, output = '' } = attempt;
    this.attemptAwaitingHooks = attempt;

    if (next === 'continue') {
      this.currentStep = { failureCount: 0 };
    } else {
      const failureCount = this.currentStep.failureCount + 1;
      this.currentStep = { ...this.currentStep, failureCount, lastAttempt: attempt, lastAttemptAt: time };
    }

    const hasStepEnded = next === 'continue' || next === 'fail';
    if (!hasStepEnded) return;

    const result = Object.freeze(resultOf(attempt));
    this.results[step] = result;
    this.resultsAsTyped[step] = resultAsTypedOf(attempt, result);
    this.endedSteps.set(step, { skill, attempt: attempt.attempt, status, fingerprint, reads });
    this.resultsHash = sha256(JSON.stringify([this.resultsHash, step, result]));
    if (!error) this.totalOutputChars += output.length;
  }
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
  const { error } = attempt;
  return {
    status: error ? 'failed' : 'succeeded',
    output: outputOf(attempt) ?? null,
    ...(error && { error: error.message }),
  };
}

/**
 * JSON loses spellings such as `3.10`, so they are stored in `asTyped`. This puts them back in the context and inputs.
 */
function parseStoredBlueprint(definition: string): Blueprint {
  const { asTyped, ...blueprint } = JSON.parse(definition) as Blueprint;
  const steps = blueprint.steps?.map((step, index) => ({
    ...step,
    input: withLiterals(step.input, valueAt(asTyped, ['steps', String(index), 'input'])),
  }));
  const context = withLiterals(blueprint.context, asTyped?.context) as Blueprint['context'];
  return { ...blueprint, steps, context };
}
