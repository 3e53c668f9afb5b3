import { WakelineError, type Attempted, type Blueprint, type CloudEvent, type Inflated } from '@wakeline/domain';
import type { Reflected, RunChange, RunData, Step } from '@wakeline/domain';
import { fromJson, outputOf, runHistory, type CallOptions, type Client } from '@wakeline/sdk';
import type { StepResult } from '../skills/skill.js';

export type Attempt = Inflated<Attempted>;

/** Its keys are users' names, and `constructor` is one. */
export function dictionary<Value>(): Record<string, Value> {
  return Object.create(null) as Record<string, Value>;
}

/** All that a run has done. It comes from the events alone, so a worker that takes over has what the last one had. */
export class Progress {
  readonly blueprint: Blueprint;
  loaded: RunData<'loaded'> | undefined;
  planned: RunData<'planned'> | undefined;
  plan: Step[] = [];
  readonly steps = dictionary<StepResult>();
  /** How many attempts each step took that has ended. */
  readonly attempts = new Map<string, number>();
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
    this.blueprint = JSON.parse(started.definition) as Blueprint;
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
    if (name === 'asked' || (name === 'requeued' && ['between_steps', 'agent_held'].includes(data.trigger)))
      this.unsettled = undefined;
    if (name === 'called' && !data.error) this.answers.set(data.key, data.response ?? '');
    if (name === 'approved') this.current = { ...this.current, failures: 0, approved: true, note: data.note };
    if (name === 'attempted') this.attempted(data, at);
    if (name === 'planned') {
      const steps = data.steps === undefined ? this.blueprint.steps : (fromJson(data.steps) as Step[]);
      const byId = new Map(steps?.map((step) => [step.id, step]));
      [this.planned, this.plan] = [data, data.decisions.map(({ step: id, skill }) => byId.get(id) ?? { id, skill })];
    }
  }

  get context(): Record<string, unknown> {
    return { ...this.blueprint.context, ...(JSON.parse(this.started.context) as object) };
  }

  /** How many of the plan's first steps may be taken over from the run that this one repeats. */
  get reusable(): number {
    const { from } = this.started;
    return from?.step === null ? this.plan.length : this.plan.findIndex(({ id }) => id === from?.step);
  }

  private attempted(attempt: Attempt, lastAt: string): void {
    const { step, next, error, output = '' } = attempt;
    this.unsettled = attempt;
    this.current =
      next === 'continue'
        ? { failures: 0 }
        : { ...this.current, failures: this.current.failures + 1, last: attempt, lastAt };
    if (next !== 'continue' && next !== 'fail') return;
    this.steps[step] = Object.freeze(resultOf(attempt));
    this.attempts.set(step, attempt.attempt);
    this.outputChars += error ? 0 : output.length;
  }
}

export function resultOf(attempt: Attempt): StepResult {
  const { error } = attempt;
  return {
    status: error ? 'failed' : 'succeeded',
    output: outputOf(attempt) ?? null,
    ...(error && { error: error.message }),
  };
}
