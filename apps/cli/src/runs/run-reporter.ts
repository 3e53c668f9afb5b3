import { narrateRun, Phase, type CloudEvent, type RunChange, type RunSummary } from '@wakeline/domain';
import type { Logger } from '@wakeline/sdk';
import { printNote } from '../output.js';

type AttemptData = Extract<RunChange, { name: 'attempted' }>['data'];

/**
 * Prints the progress of `wakeline run FILE` on stderr. With `--json` it prints only what needs a person's attention,
 * and what `--debug` asks for.
 */
export class RunReporter {
  /** The logger for the run's worker. It prints warnings and errors as notes. */
  readonly logger: Logger;
  private phase: Phase | undefined;
  /** The last problem that was printed since the run made progress. The worker reports a problem on every retry. */
  private lastProblem = '';

  constructor(
    private readonly runId: string,
    private readonly flags: { json?: boolean; debug?: boolean },
  ) {
    const logProblem = ({ error }: { error?: string }, message: string): void =>
      this.printProblemOnce(error ? `${message}: ${error}` : message);
    this.logger = { info: () => undefined, warn: logProblem, error: logProblem };
  }

  /** Reports where a run that already existed continues from. */
  reportResumed({ outcome, state, question, step, phase, worker }: RunSummary): void {
    if (question) return this.printQuestion(question.step, question.message);
    if (this.flags.json) return;
    if (outcome) return printNote(`run ${this.runId} has ended already, so nothing runs again`);

    const from = step && phase === 'executing' ? `step ${step}` : phase;
    const when = state === 'running' ? `, once the lease of ${worker} has ended` : '';
    printNote(`run ${this.runId} resumes from ${from}${when}`);
  }

  /** Reports that the run can't continue, because its agent is paused or stopped. */
  reportOnHold(reason: string): void {
    const verb = reason.includes(' is paused') ? 'resume' : 'start';
    this.printProblemOnce(`${reason}; the run waits for \`wakeline agent ${verb}\``);
  }

  /** An event from before the run was resumed is not new. It is not printed, and only updates the known phase. */
  reportEvent(change: RunChange, { time }: CloudEvent, { isNew }: { isNew: boolean }): void {
    const { name, data } = change;
    const previousPhase = this.phase;
    // An event that begins a phase has that phase's name.
    const newPhase = Phase.safeParse(name).data;
    this.phase = newPhase ?? previousPhase;
    if (!isNew) return;

    if (name === 'claimed' || name === 'attempted') this.lastProblem = '';
    if (this.flags.debug) {
      const label = newPhase ? [previousPhase, newPhase].filter(Boolean).join(' → ') : `  ${name}`;
      printNote(`${time} ${label}: ${narrateRun(change)}`);
    }
    if (name === 'asked') this.printQuestion(data.step, data.message);
    if (name === 'awaited' && data.kind === 'approval') this.printQuestion(data.step, data.question ?? '', data.schema);
    if (this.flags.debug || this.flags.json) return;

    if (name === 'initialized') printNote(`run ${this.runId} has started`);
    if (name === 'awaited' && data.kind !== 'approval') printNote(`run ${this.runId} ${narrateRun(change)}`);
    if (name === 'dispatched' && data.action === 'start') {
      printNote(
        `the child ${data.child} runs on the pool default; \`wakeline why run ${data.child}\` shows how it is doing`,
      );
    }
    if (name === 'warned') printNote(data.message);
    if (name === 'attempted') printAttempt(data);
  }

  private printQuestion(step: string, message: string, schema?: string): void {
    const approve = `wakeline run approve ${this.runId}${schema ? ' --answer VALUE' : ''}`;
    printNote(`step ${step} waits for a person: ${message}`);
    printNote(`answer with \`${approve}\` or \`wakeline run reject ${this.runId}\``);
    if (schema) printNote(`the answer must fit ${schema}`);
  }

  private printProblemOnce(message: string): void {
    if (message === this.lastProblem) return;
    this.lastProblem = message;
    printNote(message);
  }
}

function printAttempt(attempt: AttemptData): void {
  const { step, next, error } = attempt;
  // The run's outcome, or its question for a person, reports such an attempt.
  if (next === 'fail' || next === 'escalate') return;

  if (error) {
    const nextAction = next === 'retry' ? `trying again in ${attempt.backoffMs} ms` : 'continuing';
    printNote(`step ${step} failed; ${nextAction}: ${error.message}`);
  } else if (attempt.status === 'reused') {
    // A rerun copies a finished step's result from the earlier run, and does not execute the step again.
    printNote(`step ${step} is reused`);
  } else if (attempt.status === 'skipped') {
    printNote(`step ${step} is skipped`);
  } else if (attempt.durationMs === 0) {
    // A wait, or a whole loop, has no duration of its own.
    printNote(`step ${step} succeeded`);
  } else {
    printNote(`step ${step} succeeded in ${Math.ceil(attempt.durationMs)} ms`);
  }
}
