import { setImmediate } from 'node:timers/promises';
import { Heap } from 'heap-js';
import type { Activity } from './activity.js';
import type { RecordedResult } from './run-history.js';

type Receiver = (result: RecordedResult) => void;

/**
 * Hands results to a run's code in the order of the log, one at a time, and lets the code react to each before the
 * next. A first execution and a replay both get their results this way. So parallel branches and `Promise.race` take
 * the same course every time, however quickly the results come.
 */
export class ResultQueue {
  /** Resolves when the code has reacted to every result that is both recorded and asked for. */
  drained: Promise<void> = Promise.resolve();
  /** Whether the code has been given a step's result, and has asked for nothing since. */
  isCodeBetweenSteps = false;
  private readonly receivers = new Map<string, Receiver>();
  private readonly ready = new Heap<RecordedResult>((a, b) => a.revision - b.revision);
  private isDraining = false;

  constructor(private readonly activity: Activity) {}

  /** Resolves when it is the result's turn. `recorded` is the result, if the run's history has it already. */
  request(name: string, recorded: RecordedResult | undefined): Promise<RecordedResult> {
    return new Promise((resolve) => {
      this.isCodeBetweenSteps = false;
      this.receivers.set(name, resolve);
      if (recorded) this.offer(recorded);
    });
  }

  /** A result that the code has not asked for yet is left in the history, until the code does ask. */
  offer(result: RecordedResult): void {
    if (!this.receivers.has(result.name)) return;
    this.ready.push(result);
    if (this.isDraining) return;
    this.isDraining = true;
    this.drained = this.activity.track(this.drain());
  }

  isRequested(name: string): boolean {
    return this.receivers.has(name);
  }

  private async drain(): Promise<void> {
    for (;;) {
      // The code runs on until it has asked for all that it can, which may include an earlier result.
      await setImmediate();
      const result = this.ready.pop();
      if (!result) break;
      this.isCodeBetweenSteps = result.kind === 'step';
      this.receivers.get(result.name)?.(result);
      this.receivers.delete(result.name);
    }
    this.isDraining = false;
  }
}
