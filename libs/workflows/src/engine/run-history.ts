import type { AttemptReport, CloudEvent, FailureDetails, RunChange, RunData } from '@wakeline/domain';
import type { WaitKind, WithBlobsInlined } from '@wakeline/domain';

/** The record of one finished attempt at a step. */
export type Attempt = WithBlobsInlined<AttemptReport>;

/** How a step or a wait has ended for good. */
export interface RecordedResult {
  name: string;
  kind: 'step' | WaitKind;
  /** The revision of the event that recorded the result. */
  revision: number;
  /** The value as text. A wait's value, and the value of a workflow's step, is always JSON. */
  output?: string | undefined;
  error?: FailureDetails | undefined;
  /** What a person wrote with an answer. */
  note?: string | undefined;
  /** Whether the run is meant to go on. That can be so after an error too. */
  mayContinue: boolean;
}

/** What has happened at a step that has no result yet. */
export interface UnfinishedStep {
  /** The failed attempts since the step began, or since a person last approved it. */
  failureCount: number;
  /** `at` is when the attempt was recorded, by Wakeline's clock. */
  lastAttempt?: Pick<Attempt, 'attempt' | 'status' | 'next' | 'error' | 'backoffMs'> & { at: string };
  isApproved?: boolean;
  approvalNote?: string | undefined;
}

/**
 * What a run's steps and waits have come to so far. It is folded from the run's events alone: first from the stored
 * events, and then from each new event. So a worker that takes a run over knows exactly what the last worker knew.
 */
export class RunHistory {
  /** The revision of the last event that was applied. */
  revision = 0;
  /** A workflow's input, as JSON text. */
  inputJson: string | undefined;
  /** The trace context of the command that started the run. */
  traceparent: string | undefined;
  unwinding: RunData<'unwinding'> | undefined;
  readonly stepResults = new Map<string, RecordedResult>();
  readonly waitResults = new Map<string, RecordedResult>();
  readonly openWaits = new Map<string, WaitKind>();
  /** The names of the steps that have a compensation, in the order that they succeeded. */
  readonly compensableSteps: string[] = [];
  totalOutputChars = 0;
  private readonly unfinishedSteps = new Map<string, UnfinishedStep>();

  get hasOpenChildren(): boolean {
    return [...this.openWaits.values()].includes('child');
  }

  unfinishedStep(name: string): UnfinishedStep {
    return this.unfinishedSteps.get(name) ?? { failureCount: 0 };
  }

  /** What the name has been used for so far. */
  kindOf(name: string): RecordedResult['kind'] | undefined {
    if (this.stepResults.has(name) || this.unfinishedSteps.has(name)) return 'step';
    return this.waitResults.get(name)?.kind ?? this.openWaits.get(name);
  }

  /** Returns the result that the event records, if it records one. */
  apply({ name, data }: WithBlobsInlined<RunChange>, event: CloudEvent): RecordedResult | undefined {
    this.revision = event.revision;
    switch (name) {
      case 'initialized':
        this.inputJson = data.input;
        this.traceparent = event.traceparent;
        break;
      case 'attempted':
        return this.applyAttempt(data, event.time);
      case 'approved': {
        const approval = { failureCount: 0, isApproved: true, approvalNote: data.note };
        this.unfinishedSteps.set(data.step, { ...this.unfinishedStep(data.step), ...approval });
        break;
      }
      case 'rejected':
        return this.endStep(data.step, { mayContinue: false });
      case 'awaited':
        this.openWaits.set(data.step, data.kind);
        break;
      case 'resolved':
        return this.endWait(data);
      case 'unwinding':
        this.unwinding = data;
        break;
    }
    return undefined;
  }

  private applyAttempt(data: Attempt, at: string): RecordedResult | undefined {
    const { step, attempt, status, next, output, error, backoffMs, hasCompensation } = data;
    if (hasCompensation) this.compensableSteps.push(step);

    // A step is cancelled only when the run's code is over, so nothing is waiting for its result.
    const hasEnded = next === 'continue' || (next === 'fail' && status !== 'cancelled');
    if (hasEnded) return this.endStep(step, { output, error, mayContinue: next === 'continue' });

    const before = this.unfinishedStep(step);
    const lastAttempt = { attempt, status, next, error, backoffMs, at };
    this.unfinishedSteps.set(step, { ...before, failureCount: before.failureCount + 1, lastAttempt });
    return undefined;
  }

  private endStep(name: string, ending: Pick<RecordedResult, 'output' | 'error' | 'mayContinue'>): RecordedResult {
    const result = { name, kind: 'step', revision: this.revision, ...ending } as const;
    this.totalOutputChars += ending.output?.length ?? 0;
    this.unfinishedSteps.delete(name);
    this.stepResults.set(name, result);
    return result;
  }

  private endWait({ step: name, kind, value, error, note }: RunData<'resolved'>): RecordedResult {
    const result = { name, kind, revision: this.revision, output: value, error, note, mayContinue: !error };
    this.openWaits.delete(name);
    this.waitResults.set(name, result);
    return result;
  }
}
