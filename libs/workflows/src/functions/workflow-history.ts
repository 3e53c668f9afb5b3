import type { CloudEvent, FailureDetails, RunChange, RunData, WaitKind, WithBlobsInlined } from '@wakeline/domain';

/** How a step or a wait has ended for good. */
export interface RecordedResult {
  name: string;
  kind: 'step' | WaitKind;
  /** The revision of the event that recorded the result. */
  revision: number;
  /** The value as JSON text, unless the value is `undefined`. */
  json: string | undefined;
  error: FailureDetails | undefined;
}

type LastAttempt = Pick<RunData<'stepped'>, 'attempt' | 'status' | 'next'>;

/** All that a workflow has done so far, as its worker needs to know it. It is folded from the run's events in order. */
export class WorkflowHistory {
  /** The revision of the last event that was applied. */
  revision = 0;
  /** The workflow's input, as JSON text. */
  inputJson: string | undefined;
  /** The trace context of the command that started the run. */
  traceparent: string | undefined;
  unwinding: RunData<'unwinding'> | undefined;
  readonly results = new Map<string, RecordedResult>();
  readonly lastAttempts = new Map<string, LastAttempt>();
  readonly openWaits = new Map<string, WaitKind>();
  /** The names of the steps that have a compensation, in the order that they succeeded. */
  readonly compensableSteps: string[] = [];

  constructor(private readonly onResult: (result: RecordedResult) => void) {}

  get hasOpenChildren(): boolean {
    return [...this.openWaits.values()].includes('child');
  }

  /** What the name has been used for so far. */
  kindOf(name: string): RecordedResult['kind'] | undefined {
    if (this.lastAttempts.has(name)) return 'step';
    return this.results.get(name)?.kind ?? this.openWaits.get(name);
  }

  apply({ name, data }: WithBlobsInlined<RunChange>, { revision, traceparent }: CloudEvent): void {
    this.revision = revision;
    switch (name) {
      case 'initialized':
        this.inputJson = data.input;
        this.traceparent = traceparent;
        break;
      case 'stepped':
        this.applyAttempt(data);
        break;
      case 'awaited':
        this.openWaits.set(data.step, data.kind);
        break;
      case 'resolved':
        this.openWaits.delete(data.step);
        this.addResult({ name: data.step, kind: data.kind, revision, json: data.value, error: data.error });
        break;
      case 'unwinding':
        this.unwinding = data;
        break;
    }
  }

  private applyAttempt(data: WithBlobsInlined<RunData<'stepped'>>): void {
    const { step, attempt, status, next, output, error, hasCompensation } = data;
    this.lastAttempts.set(step, { attempt, status, next });
    if (hasCompensation) this.compensableSteps.push(step);

    // A step is cancelled only when the workflow is over, so nothing is waiting for its result.
    if (next === 'retry' || status === 'cancelled') return;
    this.addResult({ name: step, kind: 'step', revision: this.revision, json: output, error });
  }

  private addResult(result: RecordedResult): void {
    this.results.set(result.name, result);
    this.onResult(result);
  }
}
