import { setTimeout as sleep } from 'node:timers/promises';
import { formatCount, isAtRest, messageOf, ORDERS } from '@wakeline/domain';
import { describeExit, exitCodeOf, Program, type Environment, type Exit, type ProgramOptions } from '@wakeline/process';
import { abortable, Agent, type AgentOptions, type OperationOptions, type WorkPermit } from '@wakeline/sdk';
import { freezeWhenCutOff } from './freeze.js';
import { RestartTracker, type RestartDecision, type RestartPolicy } from './restart-tracker.js';

/** A shell's exit codes for a program that it could not start. */
const NOT_FOUND_EXIT_CODE = 127;
const NOT_EXECUTABLE_EXIT_CODE = 126;

export interface SupervisorOptions extends RestartPolicy {
  graceMs: number;
  programOptions: ProgramOptions;
}

interface StartPlan {
  /** The wait before the program is spawned. */
  delayMs: number;
  /**
   * Whether an order to pause is still in force. The agent then becomes paused, and the program is spawned on resume.
   */
  isPaused: boolean;
}

/**
 * Ties an operating-system program to an agent, for `wakeline exec`. The agent's hooks start, stop, pause and resume
 * the program. When the program exits by itself, the agent becomes stopped or failed, and the restart policy applies.
 */
export class Supervisor {
  readonly agent: Agent;
  /** Resolves with the program's exit code, once the program has exited by itself and will not be restarted. */
  readonly finished: Promise<number>;
  /** The running program. It is cleared once the program's exit should no longer change the agent's state. */
  program: Program | undefined;
  /** Set under `--when-cut-off freeze`. It is valid while the agent's lease is certain not to have expired. */
  permit: WorkPermit | undefined;
  /** Set under `--proxy`. The program starts only once it has these variables. */
  proxyEnvironment: Promise<Environment> | undefined;
  /** Whether the program's last exit was one more than the restart policy allows. */
  hasGivenUp = false;

  private resolveFinished: (exitCode: number) => void = () => undefined;
  /** Resolves when the program that was spawned last has exited. */
  private lastProgramExited: Promise<unknown> = Promise.resolve();
  private readonly restarts: RestartTracker;
  /** What `start` has asked of the next `onStart`. A start that an operator has ordered has no plan. */
  private startPlan: StartPlan | undefined;
  private hasEverRun = false;
  private isShuttingDown = false;

  constructor(
    private readonly argv: readonly string[],
    agentOptions: AgentOptions,
    private readonly options: SupervisorOptions,
  ) {
    this.restarts = new RestartTracker(options);
    this.finished = new Promise((resolve) => {
      this.resolveFinished = resolve;
    });
    this.agent = new Agent({
      ...agentOptions,
      onStart: (signal) => this.onStart(signal),
      onStop: () => this.onStop(),
      onPause: () => this.program?.pause(),
      onResume: (signal) => (this.program ? this.program.resume() : this.spawn(signal)),
    });

    // Whatever made the agent fail, its program must not keep running.
    this.agent.onStateChange((_, to) => {
      if (to !== 'failed') return;
      this.program?.kill();
      this.program = undefined;
    });
  }

  /** Starts the agent, and with it the program. */
  async start(plan: StartPlan, options: OperationOptions = {}): Promise<void> {
    this.startPlan = plan;
    if (plan.isPaused) {
      // The observer pauses the agent at once, so that no order can come between `running` and `paused`.
      const stopObserving = this.agent.onStateChange((from, to) => {
        if (from === 'starting') stopObserving();
        if (to === 'running') this.agent.setState('paused', { reason: 'an order to pause still stands' });
      });
    }
    // If the start fails, the agent has logged that, and `spawn` has dealt with it.
    await this.agent.start(options).catch(() => undefined);
  }

  /** Stops the program because this process is about to exit. Resolves once the program is gone. */
  async shutDown(reason: string): Promise<void> {
    this.isShuttingDown = true;
    if (ORDERS.stop.from.includes(this.agent.state)) {
      await this.agent.stop({ reason, trigger: 'signal' }).catch(() => undefined);
    }

    // A stop that an operator ordered earlier may still be under way.
    await new Promise<void>((resolve) => {
      if (isAtRest(this.agent.state)) resolve();
      this.agent.onStateChange((_, to) => {
        if (isAtRest(to)) resolve();
      });
    });
    await this.lastProgramExited;
  }

  private async onStart(signal: AbortSignal): Promise<void> {
    const plan = this.startPlan;
    this.startPlan = undefined;
    if (!plan) this.restarts.consecutiveRestarts = 0;

    // The backoff is spent in `starting`, where an operator can order a stop. A failed agent can't be ordered to stop.
    if (plan?.delayMs) await sleep(plan.delayMs, undefined, { signal });
    if (!plan?.isPaused) await this.spawn(signal);
  }

  private async onStop(): Promise<void> {
    const { program } = this;
    await program?.stop(this.options.graceMs);
    if (this.program === program) this.program = undefined;
  }

  private async spawn(signal: AbortSignal): Promise<void> {
    await this.lastProgramExited;
    const proxyEnvironment = this.proxyEnvironment && (await abortable(this.proxyEnvironment, signal));
    await this.permit?.whenValid(signal);
    signal.throwIfAborted();
    if (this.isShuttingDown) throw new Error('its supervisor is leaving');

    // The fence is higher for each new lease, so that other systems can refuse the writes of an old holder's program.
    const ownEnv = { ...proxyEnvironment, WAKELINE_AGENT_ID: this.agent.id, WAKELINE_FENCE: String(this.agent.fence) };
    const spawning = Program.start(this.argv, { ...this.options.programOptions, ownEnv });
    this.lastProgramExited = spawning.then((program) => program.exited).catch(() => undefined);
    const program = await spawning.catch((error: NodeJS.ErrnoException) => {
      throw this.handleSpawnFailure(error);
    });
    // The start was called off while the program was being spawned.
    if (signal.aborted) return program.kill();

    this.program = program;
    this.hasEverRun = true;
    const startedMs = performance.now();
    if (this.permit) freezeWhenCutOff(program, this.permit, () => this.agent.state === 'paused');
    void program.exited.then((exit) => {
      const hasExitedByItself = this.program === program && this.agent.state !== 'stopping';
      if (hasExitedByItself) this.handleExit(exit, performance.now() - startedMs);
    });
  }

  /** Schedules a restart or the end of supervision, and returns the error with which the agent is to fail. */
  private handleSpawnFailure(error: NodeJS.ErrnoException): Error {
    const isMissing = error.code === 'ENOENT';
    const reason = `can't run ${this.argv[0]}: ${isMissing ? 'no such program' : messageOf(error)}`;
    // A program that has never run is probably mistyped, so no restart would help. A program that has run before may be
    // in the middle of an upgrade.
    const decision = this.hasEverRun ? this.restarts.recordExit({ hasSucceeded: false, ranMs: 0 }) : 'finished';

    // By the time this callback runs, the agent has failed, unless an order to stop came first.
    setImmediate(() => {
      if (this.agent.state !== 'failed') return;
      if (typeof decision === 'number') this.restart({ isPaused: false, delayMs: decision }, reason);
      else this.resolveFinished(isMissing ? NOT_FOUND_EXIT_CODE : NOT_EXECUTABLE_EXIT_CODE);
    });
    return new Error(this.prefixIfGivenUp(decision, reason));
  }

  private handleExit(exit: Exit, ranMs: number): void {
    const { agent } = this;
    this.program = undefined;
    // A pause that an operator ordered carries over to the restarted program. A pause for being cut off does not.
    const isFrozen = this.permit?.isValid === false;
    const wasPausedByOrder = agent.state === 'paused' && !isFrozen;

    const hasSucceeded = exit.code === 0;
    const decision = this.restarts.recordExit({ hasSucceeded, ranMs });
    this.hasGivenUp = decision === 'crash_loop';

    const exitWithoutStderr = describeExit({ ...exit, stderr: '' });
    const reason = this.prefixIfGivenUp(decision, hasSucceeded ? exitWithoutStderr : describeExit(exit));
    const cause = { trigger: 'exit', reason } as const;
    if (hasSucceeded) {
      agent.setState('stopping', cause);
      agent.setState('stopped', cause);
    } else {
      agent.setState('failed', cause);
    }

    if (typeof decision === 'number') {
      this.restart({ isPaused: wasPausedByOrder, delayMs: decision }, exitWithoutStderr);
    } else this.resolveFinished(exitCodeOf(exit));
  }

  private restart(plan: StartPlan, cause: string): void {
    if (this.isShuttingDown) return;
    const reason = `restart ${this.restarts.consecutiveRestarts}, after ${cause}`;
    void this.start(plan, { trigger: 'restart', reason });
  }

  private prefixIfGivenUp(decision: RestartDecision, reason: string): string {
    if (decision !== 'crash_loop') return reason;
    return `gave up after ${formatCount(this.restarts.consecutiveRestarts, 'restart')}; ${reason}`;
  }
}
