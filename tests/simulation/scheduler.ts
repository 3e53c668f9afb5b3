import { Heap } from 'heap-js';

/** One simulated program. All of its code runs in steps that the scheduler gives it. */
export class Process {
  isAlive = true;
  /** Until this time, the process's timers don't fire, and its messages wait. */
  frozenUntilMs = 0;
  /** Until this time, the process can't reach NATS, and so can't reach any other process. */
  cutOffUntilMs = 0;

  constructor(readonly name: string) {}
}

/** A callback that is due in one process: a timer, or the arrival of a message. */
export interface Step {
  atMs: number;
  /** Steps with the same time run in the order in which they were scheduled. */
  order: number;
  process: Process;
  run: (() => void) | undefined;
}

/**
 * The simulator's virtual clock. It runs one step at a time, with every promise that the step settles, and then jumps
 * to the next. Processes share no promises, so all that happens in a step belongs to that step's process.
 */
export class Scheduler {
  nowMs = 0;
  stepCount = 0;
  /** The simulator's own process, which also has the store and the views. No fault hits this process. */
  readonly root = new Process('root');
  current = this.root;
  private readonly steps = new Heap<Step>((a, b) => a.atMs - b.atMs || a.order - b.order);
  private scheduledCount = 0;

  /** To cancel the step, clear its `run`. */
  schedule(process: Process, delayMs: number, run: () => void): Step {
    const step = { atMs: this.nowMs + delayMs, order: this.scheduledCount, process, run };
    this.scheduledCount++;
    this.steps.push(step);
    return step;
  }

  /** Advances the clock, and runs every step that falls due. `afterStep` may throw, to end the simulation. */
  async runFor(durationMs: number, afterStep: () => void): Promise<void> {
    const endMs = this.nowMs + durationMs;
    for (let step = this.steps.peek(); step && step.atMs <= endMs; step = this.steps.peek()) {
      this.steps.pop();
      const { process, run, atMs } = step;
      if (!run || !process.isAlive) continue;
      if (process.frozenUntilMs > atMs) {
        step.atMs = process.frozenUntilMs;
        this.steps.push(step);
        continue;
      }

      this.nowMs = atMs;
      this.current = process;
      this.stepCount++;
      run();
      await settlePromises();
      afterStep();
    }
    this.nowMs = endMs;
    this.current = this.root;
  }
}

/**
 * Waits for all pending promise callbacks. From inside such a callback, Node runs the next tick only once no other
 * promise is left to settle.
 */
function settlePromises(): Promise<void> {
  return new Promise((resolve) => process.nextTick(resolve));
}
