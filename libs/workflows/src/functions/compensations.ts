import type { RunHistory } from '../engine/run-history.js';
import type { FunctionStep } from './function-step.js';
import { fromStoredJson } from './stored-json.js';

/** The compensation of a step that the replay has not come to only reports that, so its limits don't matter. */
const UNKNOWN_STEP = { index: 0, retries: 0, backoffMs: 0, timeoutMs: 1000, compensate: undefined };

/** The log says which steps must be undone, and only the workflow's code says how. This brings the two together. */
export class Compensations {
  private readonly stepsByName = new Map<string, FunctionStep>();

  constructor(private readonly history: RunHistory) {}

  /** Call it for each step that the workflow's code comes to, even if the step has a result already. */
  register(step: FunctionStep): void {
    if (step.compensate) this.stepsByName.set(step.name, step);
  }

  get areAllKnown(): boolean {
    return this.history.compensableSteps.every((name) => this.stepsByName.has(name));
  }

  /** The steps that undo the run's steps, in the order in which they must run. */
  list(): FunctionStep[] {
    return this.history.compensableSteps.toReversed().map((name) => this.compensationOf(name));
  }

  private compensationOf(name: string): FunctionStep {
    const { index, retries, backoffMs, timeoutMs, compensate } = this.stepsByName.get(name) ?? UNKNOWN_STEP;
    const work: FunctionStep['work'] = async (context) => {
      if (!compensate) throw new Error(`The replay of the workflow gave no compensation for ${name}`);
      const result = fromStoredJson(this.history.stepResults.get(name)?.output);
      await compensate(result as never, context);
    };
    return { name: `${name}#undo`, index, skill: 'compensation', retries, backoffMs, timeoutMs, work };
  }
}
