import {
  parseWithLiterals,
  valueAt,
  WakelineError,
  withLiterals,
  withSpellingsOf,
  type Attempted,
  type Blueprint,
  type CloudEvent,
  type Inflated,
} from '@wakeline/domain';
import type { Reflected, RunChange, RunData, Step } from '@wakeline/domain';
import { fromJson, outputOf, runHistory, type CallOptions, type Client } from '@wakeline/sdk';
import { sha256 } from '@wakeline/worker';
import type { StepResult } from '../skills/skill.js';

export type Attempt = Inflated<Attempted>;

/** Its keys are users' names, and `constructor` is one. */
export function dictionary<Value>(): Record<string, Value> {
  return Object.create(null) as Record<string, Value>;
}

/** All that a run has done. It comes from the events alone, so a worker that takes over has what the last one had. */
export class Progress {
  readonly blueprint: Blueprint;
  readonly context: Record<string, unknown>;
  loaded: RunData<'loaded'> | undefined;
  planned: RunData<'planned'> | undefined;
  plan: Step[] = [];
  /** The results as a function gets them. */
  readonly steps = dictionary<StepResult>();
  /** The results as a reference gets them, with each number as its step printed it. */
  readonly spelledSteps = dictionary<StepResult>();
  /** Of each step that has ended: its last attempt, without the input and the output. */
  readonly ended = new Map<string, Pick<Attempt, 'skill' | 'attempt' | 'status' | 'fingerprint' | 'reads'>>();
  /** A hash of the results of all the steps that have ended. */
  resultsHash = '';
  outputChars = 0;
  /** By key, the calls that were answered. */
  readonly answers = new Map<string, string>();
  /** At the step that the run has come to. */
  current: { failures: number; last?: Attempt; lastAt?: string; approved?: boolean; note?: string | undefined } = {
    failures: 0,
  };
  /** An attempt that nothing has followed, so that its hooks may not have run. */
  unsettled: Attempt | undefined;
  reflection: Reflected | undefined;

  private constructor(
    readonly started: RunData<'initialized'>,
    readonly start: CloudEvent,
  ) {
    this.blueprint = blueprintIn(started.definition);
    this.context = { ...this.blueprint.context, ...(parseWithLiterals(started.context) as object) };
  }

  static async read(client: Client, id: string, options: CallOptions): Promise<Progress> {
    let progress: Progress | undefined;
    for await (const { change, event } of runHistory(client, id, options)) {
      if (change.name === 'initialized') progress = new Progress(change.data, event);
      else progress?.take(change, event.time);
    }
    if (!progress) throw new WakelineError('internal', `The history of the run ${id} has no beginning`);
    return progress;
  }

  take({ name, data }: Inflated<RunChange>, at: string): void {
    if (name === 'loaded') this.loaded = data;
    if (name === 'reflected') this.reflection = data;
    if (
      name === 'began' ||
      name === 'asked' ||
      (name === 'requeued' && ['between_steps', 'agent_held'].includes(data.trigger))
    )
      this.unsettled = undefined;
    if (name === 'called' && !data.error) this.answers.set(data.key, data.response ?? '');
    if (name === 'approved') this.current = { ...this.current, failures: 0, approved: true, note: data.note };
    if (name === 'attempted') this.attempted(data, at);
    if (name === 'planned') {
      const steps = data.steps === undefined ? this.blueprint.steps : (fromJson(data.steps) as Step[]);
      const byId = new Map(steps?.map((step) => [step.id, step]));
      this.planned = data;
      this.plan = data.decisions.map(({ step: id, skill }) => byId.get(id) ?? { id, skill });
    }
  }

  /** How many of the plan's first steps may be taken over from the run that this one repeats. */
  get reusable(): number {
    const { from } = this.started;
    return from?.step === null ? this.plan.length : this.plan.findIndex(({ id }) => id === from?.step);
  }

  private attempted(attempt: Attempt, lastAt: string): void {
    const { step, skill, status, next, error, fingerprint, reads, output = '' } = attempt;
    this.unsettled = attempt;
    this.current =
      next === 'continue'
        ? { failures: 0 }
        : { ...this.current, failures: this.current.failures + 1, last: attempt, lastAt };
    if (next !== 'continue' && next !== 'fail') return;
    const result = Object.freeze(resultOf(attempt));
    this.steps[step] = result;
    this.spelledSteps[step] = spelledResultOf(attempt, result);
    this.ended.set(step, { skill, attempt: attempt.attempt, status, fingerprint, reads });
    this.resultsHash = sha256(JSON.stringify([this.resultsHash, step, this.steps[step]]));
    this.outputChars += error ? 0 : output.length;
  }
}

/** A stored blueprint, with the values of its context and its inputs as they were typed. */
function blueprintIn(definition: string): Blueprint {
  const { asTyped, ...blueprint } = JSON.parse(definition) as Blueprint;
  const steps = blueprint.steps?.map((step, index) => ({
    ...step,
    input: withLiterals(step.input, valueAt(asTyped, ['steps', String(index), 'input'])),
  }));
  return { ...blueprint, steps, context: withLiterals(blueprint.context, asTyped?.context) as Blueprint['context'] };
}

export function spelledResultOf(attempt: Attempt, result = resultOf(attempt)): StepResult {
  const { output: json, isJson } = attempt;
  // An output that could not be read as JSON is its text.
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
