import { narrateRun, Phase, type CloudEvent, type RunChange, type RunSummary } from '@wakeline/domain';
import type { Logger } from '@wakeline/sdk';
import { note } from '../output.js';

/** Tells a person how a run goes, on stderr. With `--json` it tells only what needs them, or what `--debug` asks for. */
export class Teller {
  readonly logger: Logger;
  private phase: Phase | undefined;
  private told = '';

  constructor(
    private readonly id: string,
    private readonly options: { json?: boolean; debug?: boolean },
  ) {
    const trouble = ({ error }: { error?: string }, message: string): void =>
      this.once(error ? `${message}: ${error}` : message);
    this.logger = { info: () => undefined, warn: trouble, error: trouble };
  }

  resumed({ outcome, state, question, step, phase, worker }: RunSummary): void {
    if (question) return this.ask(question.step, question.message);
    if (this.options.json) return;
    if (outcome) return note(`run ${this.id} has ended already, so nothing runs again`);
    const held = state === 'running' ? `, once the lease of ${worker} has ended` : '';
    note(`run ${this.id} goes on from ${step && phase === 'executing' ? `step ${step}` : phase}${held}`);
  }

  held(why: string): void {
    this.once(`${why}; the run waits for \`wakeline agent ${why.includes(' is paused') ? 'resume' : 'start'}\``);
  }

  /** An event that is not fresh only moves the phase on. */
  tell(change: RunChange, { time }: CloudEvent, fresh: boolean): void {
    const { name, data } = change;
    const [from, to] = [this.phase, Phase.safeParse(name).data];
    this.phase = to ?? from;
    if (!fresh) return;
    if (name === 'claimed' || name === 'attempted') this.told = '';
    if (this.options.debug)
      note(`${time} ${to ? [from, to].filter(Boolean).join(' → ') : `  ${name}`}: ${narrateRun(change)}`);
    if (name === 'asked') this.ask(data.step, data.message);
    if (this.options.debug || this.options.json) return;
    if (name === 'initialized') note(`run ${this.id} has started`);
    if (name === 'warned') note(data.message);
    if (name !== 'attempted' || data.next === 'fail' || data.next === 'escalate') return;
    const then = data.next === 'retry' ? `trying again in ${data.backoffMs} ms` : 'going on';
    if (data.error) note(`step ${data.step} failed; ${then}: ${data.error.message}`);
    else
      note(
        `step ${data.step} ${data.status === 'reused' ? 'is reused' : `succeeded in ${Math.ceil(data.durationMs)} ms`}`,
      );
  }

  private ask(step: string, message: string): void {
    note(`step ${step} waits for a person: ${message}`);
    note(`answer with \`wakeline run approve ${this.id}\` or \`wakeline run reject ${this.id}\``);
  }

  private once(message: string): void {
    if (message !== this.told) note((this.told = message));
  }
}
