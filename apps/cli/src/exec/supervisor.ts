import { constants } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import { atRest, messageOf, ORDERS } from '@wakeline/domain';
import { Agent, type AgentOptions, type OperationOptions } from '@wakeline/sdk';
import { describeExit, Program, type Exit, type ProgramOptions } from '@wakeline/process';
import { Restarts, type RestartPolicy } from './restarts.js';

export interface SupervisorOptions extends RestartPolicy {
  graceMs: number;
  group: ProgramOptions;
}

/** An agent whose hooks start, stop, pause and continue a program. */
export class Supervisor {
  readonly agent: Agent;
  /** Resolves with the program's exit code, when it has ended by itself for good. */
  readonly finished: Promise<number>;
  private finish: (code: number) => void = () => undefined;
  private group: Program | undefined;
  private readonly restarts: Restarts;
  /** How the next `onStart` goes, where that is not at once. */
  private plan: { delayMs: number; paused: boolean } | undefined;
  private leaving = false;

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
      onPause: () => this.group?.pause(),
      onResume: (signal) => (this.group ? this.group.resume() : this.spawn(signal)),
    });
    // However it came to fail, no work may go on under a failed agent.
    this.agent.onStateChange((_, to) => to === 'failed' && this.take()?.kill());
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
    this.leaving = true;
    if (ORDERS.stop.from.includes(this.agent.state))
      await this.agent.stop({ reason, trigger: 'signal' }).catch(() => undefined);
    await new Promise<void>((resolve) => {
      if (atRest(this.agent.state)) resolve();
      this.agent.onStateChange((_, to) => atRest(to) && resolve());
    });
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
    const { group } = this;
    await group?.stop(this.options.graceMs);
    if (this.group === group) this.group = undefined;
  }

  private take(): Program | undefined {
    const { group } = this;
    this.group = undefined;
    return group;
  }

  private async spawn(signal: AbortSignal): Promise<void> {
    if (this.leaving) throw new Error('its supervisor is leaving');
    const group = await Program.start(this.argv, this.options.group).catch((error: NodeJS.ErrnoException) => {
      // No restart would help. The codes are a shell's, and they are given once the agent has failed.
      setImmediate(() => this.finish(error.code === 'ENOENT' ? 127 : 126));
      throw new Error(`can't run ${this.argv[0]}: ${error.code === 'ENOENT' ? 'no such program' : messageOf(error)}`);
    });
    if (signal.aborted) return group.kill();
    this.group = group;
    const began = performance.now();
    void group.exited.then((exit) => {
      if (this.group === group && this.agent.state !== 'stopping') this.onExit(exit, performance.now() - began);
    });
  }

  private onExit(exit: Exit, ranMs: number): void {
    const { agent, restarts } = this;
    this.group = undefined;
    const paused = agent.state === 'paused';
    const succeeded = exit.code === 0;
    const next = restarts.after(succeeded, ranMs);
    const gaveUp = next === 'crash_loop' ? `gave up after ${restarts.inARow} restarts; ` : '';
    const why = { trigger: 'exit', reason: gaveUp + (succeeded ? 'exit code 0' : describeExit(exit)) } as const;
    if (succeeded) agent.setState('stopping', why);
    agent.setState(succeeded ? 'stopped' : 'failed', why);
    if (typeof next !== 'number')
      return this.finish(exit.code ?? 128 + (exit.signal ? constants.signals[exit.signal] : 0));
    const reason = `restart ${restarts.inARow}, after ${describeExit({ ...exit, stderr: '' })}`;
    void this.bringUp(paused, next, { trigger: 'restart', reason });
  }
}
