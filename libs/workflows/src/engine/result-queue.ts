import { Wakeup } from '@wakeline/sdk';
import { Heap } from 'heap-js';
import type { Activity } from './activity.js';
import { nextTurn } from './next-turn.js';
import type { RecordedResult } from './run-history.js';

/** How long later results are held back for a request that may never come again, as when its prompt has changed. */
const LATE_REQUEST_WAIT_MS = 30_000;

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
  /** By name, the revisions of the results that the code will ask for late, oldest first. */
  private lateRevisions = new Map<string, number>();
  private requested = new Wakeup();
  private isDraining = false;

  constructor(
    private readonly activity: Activity,
    private readonly over: AbortSignal,
  ) {}

  /** Resolves when it is the result's turn. `recorded` is the result, if the run's history has it already. */
  request(name: string, recorded: RecordedResult | undefined): Promise<RecordedResult> {
    return new Promise((resolve) => {
      this.isCodeBetweenSteps = false;
      this.receivers.set(name, resolve);
      if (recorded) this.offer(recorded);
      if (this.lateRevisions.delete(name)) this.requested.notify();
    });
  }

  /** The code asks for these results over HTTP, which takes time. No later result may overtake them meanwhile. */
  expectLateRequests(results: RecordedResult[]): void {
    const oldestFirst = results.toSorted((a, b) => a.revision - b.revision);
    this.lateRevisions = new Map(oldestFirst.map(({ name, revision }) => [name, revision]));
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
      await nextTurn();
      if (this.isLateRequestNext()) {
        await this.waitForLateRequest();
        continue;
      }
      const result = this.ready.pop();
      if (!result) break;
      this.isCodeBetweenSteps = result.kind === 'step';
      this.receivers.get(result.name)?.(result);
      this.receivers.delete(result.name);
    }
    this.isDraining = false;
  }

  private isLateRequestNext(): boolean {
    const [lateRevision = Infinity] = this.lateRevisions.values();
    return lateRevision < (this.ready.peek()?.revision ?? 0);
  }

  private async waitForLateRequest(): Promise<void> {
    const countBefore = this.lateRevisions.size;
    // An earlier request must not end this wait, which would look like a timeout.
    this.requested = new Wakeup();
    await this.requested.wait(LATE_REQUEST_WAIT_MS, this.over);
    if (this.lateRevisions.size === countBefore) this.lateRevisions.clear();
  }
}
