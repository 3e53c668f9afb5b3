import { workOnBoard, type WorkOptions } from '@wakeline/boards';
import { isError, WakelineError } from '@wakeline/domain';
import { Agent, type AgentOptions, type WorkPermit } from '@wakeline/sdk';
import { freezeWhenCutOff } from '../exec/freeze.js';

/**
 * Runs a board's work loop (take an item, run the coding program, land) as an agent that obeys orders.
 * A pause lets the loop finish its current item. A stop gives that item back to the board, with its work so far.
 */
export class WorkSupervisor {
  readonly agent: Agent;
  /** Resolves with the error that has ended the loop, if one ever does. */
  readonly failed: Promise<Error>;
  /** Set under `--when-cut-off freeze`. It is valid while the agent's lease is certain not to have expired. */
  permit: WorkPermit | undefined;
  private resolveFailed: (error: Error) => void = () => undefined;
  /** The loop that was started last. */
  private loop = { controller: new AbortController(), ended: Promise.resolve() };

  constructor(
    agentOptions: AgentOptions,
    private readonly workOptions: Omit<WorkOptions, 'mayPop'>,
  ) {
    this.failed = new Promise((resolve) => {
      this.resolveFailed = resolve;
    });
    this.agent = new Agent({
      ...agentOptions,
      onStart: (signal) => this.startLoop(signal),
      onStop: () => this.stopLoop(),
      // A pause needs no action, because `mayPop` reads the agent's state. Freezing the program is up to the permit.
      onPause: () => undefined,
    });
  }

  async stopLoop(): Promise<void> {
    this.loop.controller.abort();
    await this.loop.ended;
  }

  private async startLoop(startSignal: AbortSignal): Promise<void> {
    // After a stop that timed out, the previous loop may still be working in the worktree.
    await this.loop.ended;
    startSignal.throwIfAborted();

    const controller = new AbortController();
    const mayPop = (): boolean => this.agent.state === 'running';
    const freezeHooks = this.permit && freezeHooksOf(this.permit, controller.signal);
    const options: WorkOptions = { ...this.workOptions, ...freezeHooks, mayPop, fence: this.agent.fence };
    const ended = workOnBoard(options, controller.signal).catch((error: Error) => {
      // `cut_off` comes from `freezeHooksOf` below, after a stop. It is not a failure of the loop.
      if (!isError(error, 'cut_off')) this.resolveFailed(error);
    });
    this.loop = { controller, ended };
  }
}

/**
 * Keeps the program, git and the board's commands from running while the agent is cut off from Wakeline. An attempt
 * that is stopped meanwhile ends as in a crash, because its item and its worktree may belong to a successor by then.
 */
function freezeHooksOf(permit: WorkPermit, stopSignal: AbortSignal): Pick<WorkOptions, 'beforeCall' | 'onStarted'> {
  return {
    beforeCall: () =>
      permit.whenValid(stopSignal).catch(() => {
        const message = 'The agent was stopped while it was cut off, so its work is left in its worktree';
        throw new WakelineError('unavailable', message, { reason: 'cut_off' });
      }),
    onStarted: (program) => freezeWhenCutOff(program, permit),
  };
}
