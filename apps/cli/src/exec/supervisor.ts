import { setTimeout as sleep } from 'node:timers/promises';
import { atRest, messageOf, ORDERS } from '@wakeline/domain';
import { describeExit, exitCodeOf, Program, type Exit, type ProgramOptions } from '@wakeline/process';
import { Agent, type AgentOptions, type OperationOptions, type Permit } from '@wakeline/sdk';
import { freezeWhenCutOff } from './freeze.js';
import { Restarts, type RestartPolicy } from './restarts.js';

/** A shell's exit codes for a program that it could not start. */
const NOT_FOUND = 127;
const NOT_EXECUTABLE = 126;

export interface SupervisorOptions extends RestartPolicy {
  graceMs: number;
  program: ProgramOptions;
}

/** An agent whose hooks start, stop, pause and continue a program. */
export class Supervisor {
  readonly agent: Agent;
  /** Resolves with the program's exit code, when it has ended by itself for good. */
  readonly finished: Promise<number>;
  /** The program, while the agent answers for it. */
  program: Program | undefined;
  /** Under `--when-cut-off freeze`: until when the program may run. */
  permit: Permit | undefined;
  /** Whether the program's last end was one too many for the restart policy. */
  hasGivenUp = false;
  private finish: (code: number) => void = () => undefined;
  /** Resolves when the program that was started last is gone. */
  private lastGone: Promise<unknown> = Promise.resolve();
  private readonly restarts: Restarts;
  /** How the next `onStart` goes, where that is not at once. */
  private plan: { delayMs: number; paused: boolean } | undefined;
  private hasRun = false;
  private isLeaving = false;

  constructor(
    private readonly argv: readonly string[],
    identity: AgentOptions,
    private readonly options: SupervisorOptions,
  ) {
    this.restarts = new Restarts(options);
    this.finished = new Promise((resolve) => (this.finish = resolve));
    this.agent = new Agent({
      ...identity,
      onStart: (signal) => this.onStart(signal),
      onStop: () => this.onStop(),
      onPause: () => this.program?.pause(),
      onResume: (signal) => (this.program ? this.program.resume() : this.spawn(signal)),
    });
    // However it came to fail, no work may go on under a failed agent.
    this.agent.onStateChange((_, to) => {
      if (to !== 'failed') return;
      this.program?.kill();
      this.program = undefined;
    });
  }

  /** Starts the program. If a pause stands, the agent goes to paused, and the program is first run on resume. */
  async bringUp(paused: boolean, delayMs = 0, options: OperationOptions = {}): Promise<void> {
    this.plan = { delayMs, paused };
    if (paused) {
      // From the observer, so that no order can come between running and paused.
      const off = this.agent.onStateChange((from, to) => {
        if (from === 'starting') off();
        if (to === 'running') this.agent.setState('paused', { reason: 'an order to pause still stands' });
      });
    }
    // The agent has logged a failure, and `spawn` has dealt with it.
    await this.agent.start(options).catch(() => undefined);
  }

  /** Ends the program because this process must end. */
  async leave(reason: string): Promise<void> {
    this.isLeaving = true;
    if (ORDERS.stop.from.includes(this.agent.state))
      await this.agent.stop({ reason, trigger: 'signal' }).catch(() => undefined);
    await new Promise<void>((resolve) => {
      if (atRest(this.agent.state)) resolve();
      this.agent.onStateChange((_, to) => atRest(to) && resolve());
    });
    await this.lastGone;
  }

  private async onStart(signal: AbortSignal): Promise<void> {
    const { plan } = this;
    this.plan = undefined;
    if (!plan) this.restarts.inARow = 0;
    // The wait is spent in starting, where an operator can order a stop. From failed, nobody could.
    if (plan?.delayMs) await sleep(plan.delayMs, undefined, { signal });
    if (!plan?.paused) await this.spawn(signal);
  }

  private async onStop(): Promise<void> {
    const { program } = this;
    await program?.stop(this.options.graceMs);
    if (this.program === program) this.program = undefined;
  }

  private async spawn(signal: AbortSignal): Promise<void> {
    await this.lastGone;
    await this.permit?.whenValid(signal);
    signal.throwIfAborted();
    if (this.isLeaving) throw new Error('its supervisor is leaving');
    const ownEnv = { WAKELINE_AGENT_ID: this.agent.id, WAKELINE_FENCE: String(this.agent.fence) };
    const starting = Program.start(this.argv, { ...this.options.program, ownEnv });
    this.lastGone = starting.then((program) => program.exited).catch(() => undefined);
    const program = await starting.catch((error: NodeJS.ErrnoException) => {
      throw this.onFailedStart(error);
    });
    if (signal.aborted) return program.kill();
    this.program = program;
    this.hasRun = true;
    const beganMs = performance.now();
    if (this.permit) freezeWhenCutOff(program, this.permit, () => this.agent.state === 'paused');
    void program.exited.then((exit) => {
      if (this.program === program && this.agent.state !== 'stopping') this.onExit(exit, performance.now() - beganMs);
    });
  }

  /**
   * Gives the error that fails the agent. A program that has never run is probably mistyped, so no restart would help.
   * One that has run may be in the middle of an upgrade.
   */
  private onFailedStart(error: NodeJS.ErrnoException): Error {
    const isMissing = error.code === 'ENOENT';
    const reason = `can't run ${this.argv[0]}: ${isMissing ? 'no such program' : messageOf(error)}`;
    const next = this.hasRun ? this.restarts.after(false, 0) : 'finished';
    // By then the agent has failed, unless an order to stop came first.
    setImmediate(() => {
      if (this.agent.state !== 'failed') return;
      if (typeof next === 'number') this.restart(false, next, reason);
      else this.finish(isMissing ? NOT_FOUND : NOT_EXECUTABLE);
    });
    return new Error(this.withGivingUp(next, reason));
  }

  private onExit(exit: Exit, ranMs: number): void {
    const { agent } = this;
    this.program = undefined;
    const isFrozen = this.permit?.isValid === false;
    const wasPaused = agent.state === 'paused' && !isFrozen;
    const succeeded = exit.code === 0;
    const next = this.restarts.after(succeeded, ranMs);
    this.hasGivenUp = next === 'crash_loop';
    const ending = describeExit({ ...exit, stderr: '' });
    const why = { trigger: 'exit', reason: this.withGivingUp(next, succeeded ? ending : describeExit(exit)) } as const;
    if (succeeded) agent.setState('stopping', why);
    agent.setState(succeeded ? 'stopped' : 'failed', why);
    if (typeof next === 'number') this.restart(wasPaused, next, ending);
    else this.finish(exitCodeOf(exit));
  }

  private restart(paused: boolean, delayMs: number, cause: string): void {
    if (this.isLeaving) return;
    const reason = `restart ${this.restarts.inARow}, after ${cause}`;
    void this.bringUp(paused, delayMs, { trigger: 'restart', reason });
  }

  private withGivingUp(next: ReturnType<Restarts['after']>, reason: string): string {
    return next === 'crash_loop' ? `gave up after ${this.restarts.inARow} restarts; ${reason}` : reason;
  }
}
