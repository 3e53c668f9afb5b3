import type { AttemptReport } from '@wakeline/domain';
import type { ObservedRun, StoredEvent } from '../history.js';
import { APPROVAL_STEP, BLUEPRINTS, stepsOf } from '../workloads/blueprints.js';
import { nameOf, type ReportViolation } from './stored-events.js';

/** One attempt at a step that the log made due, whether or not the attempt ever ran. */
export interface DueAttempt {
  step: string;
  attempt: number;
  input: string;
  /** How many leases could have run the attempt. It may have begun once under each. */
  leaseCount: number;
  /** How often the log says that a cancel, or the end of a lease, interrupted the attempt. */
  interruptionCount: number;
  /** The `attempted` event that reported the attempt's end. */
  endEvent?: StoredEvent;
  /** The claim that held the run at `endEvent`. */
  claimAtEnd?: StoredEvent | undefined;
  /** The `called` events that recorded a model's answer for the attempt. */
  modelAnswers: StoredEvent[];
}

/**
 * Follows the events of one of the fault suite's runs, and works out which attempts at which steps were due. It reports
 * steps that come out of order. `checkSteps` then compares the due attempts with what really ran.
 */
export class AttemptTracker {
  readonly attempts: DueAttempt[] = [];
  /** The output of the last step, once that step has succeeded. */
  result: string | undefined;
  /** The steps that have not yet been due, in order. */
  private readonly remainingSteps: string[];
  private current: DueAttempt | undefined;
  private lastClaim: StoredEvent | undefined;
  private isAwaitingApproval: boolean;

  constructor(
    private readonly run: ObservedRun,
    private readonly report: ReportViolation,
  ) {
    this.remainingSteps = stepsOf(run.blueprint);
    this.isAwaitingApproval = run.blueprint === BLUEPRINTS.gated.id;
  }

  apply(stored: StoredEvent): void {
    const { current } = this;
    const { data } = stored.event;
    const interrupted = data.cutShort as Pick<DueAttempt, 'step' | 'attempt'> | undefined;
    if (current && interrupted && isSameAttempt(current, interrupted)) current.interruptionCount++;

    switch (nameOf(stored)) {
      case 'executing':
        if (this.attempts.length === 0) this.advance(this.run.word);
        break;
      case 'approved':
        this.isAwaitingApproval = false;
        break;
      case 'rejected':
        this.current = undefined;
        break;
      case 'claimed':
        this.lastClaim = stored;
        if (current && this.mayRun(current.step)) current.leaseCount++;
        break;
      case 'called':
        if (!data.error) current?.modelAnswers.push(stored);
        break;
      case 'reflecting':
        if (current) this.report('steps out of order', `it reflected while ${current.step} was due`);
        break;
      case 'attempted':
        this.endAttempt(stored);
    }
  }

  private endAttempt(stored: StoredEvent): void {
    const { step, attempt, next, output } = stored.event.data as AttemptReport;
    const ended = this.current;
    if (!ended || !isSameAttempt(ended, { step, attempt })) {
      this.report('steps out of order', `attempt ${attempt} of ${step}, at ${stored.position}, was not due`);
      return;
    }
    ended.endEvent = stored;
    ended.claimAtEnd = this.lastClaim;
    this.current = undefined;

    if (next === 'retry') this.makeDue(step, attempt + 1, ended.input);
    if (next === 'continue') this.advance(typeof output === 'string' ? output : '');
  }

  /** Passes a text to the next step. After the last step, the text is the run's result. */
  private advance(text: string): void {
    const nextStep = this.remainingSteps.shift();
    if (nextStep) this.makeDue(nextStep, 1, text);
    else this.result = text;
  }

  private makeDue(step: string, attempt: number, input: string): void {
    // The current lease counts, unless the step must first wait for approval.
    const leaseCount = this.mayRun(step) ? 1 : 0;
    this.current = { step, attempt, input, leaseCount, interruptionCount: 0, modelAnswers: [] };
    this.attempts.push(this.current);
  }

  private mayRun(step: string): boolean {
    return step !== APPROVAL_STEP || !this.isAwaitingApproval;
  }
}

export function isSameAttempt(a: { step: string; attempt: number }, b: { step: string; attempt: number }): boolean {
  return a.step === b.step && a.attempt === b.attempt;
}
