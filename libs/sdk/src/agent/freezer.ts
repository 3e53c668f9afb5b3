import type { AgentSummary } from '@wakeline/domain';
import { withDeadline } from '../waiting.js';
import type { AgentStateMachine } from './state-machine.js';
import type { WorkPermit } from './work-permit.js';

/**
 * Carries out `whenCutOff: 'freeze'`. It pauses an agent whose heartbeats go unanswered before the agent's lease can
 * expire, and resumes the agent once Wakeline answers again. The permit says for how long work may continue.
 */
export class Freezer {
  /** Whether the agent is paused only because it was cut off from Wakeline. */
  private isPausedForCutOff = false;
  private readonly listenerRemovers: (() => void)[];

  constructor(
    private readonly stateMachine: AgentStateMachine,
    private readonly permit: WorkPermit,
    attachmentClosing: AbortSignal,
  ) {
    stateMachine.waitUntilWorkAllowed = (hookSignal) =>
      withDeadline(Infinity, [hookSignal, attachmentClosing], (signal) => permit.whenValid(signal));

    this.listenerRemovers = [
      permit.onChange(() => this.pauseIfCutOff()),
      stateMachine.onTransition(({ to }) => {
        if (to !== 'paused') this.isPausedForCutOff = false;
        this.pauseIfCutOff();
      }),
    ];
    this.pauseIfCutOff();
  }

  /**
   * Resumes an agent that was paused for being cut off, unless an operator gave an order during the outage. Call this
   * only when the log has every transition.
   */
  resumeIfReconnected(loggedAgent: AgentSummary): void {
    const { stateMachine, permit } = this;
    if (!this.isPausedForCutOff || !permit.isValid || stateMachine.isBusy || loggedAgent.state !== 'paused') return;

    this.isPausedForCutOff = false;
    if (loggedAgent.order || loggedAgent.standingOrder) return;
    this.beginOperation('resume', 'it has reached Wakeline again');
  }

  dispose(): void {
    this.stateMachine.waitUntilWorkAllowed = undefined;
    for (const removeListener of this.listenerRemovers) removeListener();
  }

  private pauseIfCutOff(): void {
    const { stateMachine, permit } = this;
    if (permit.isValid || stateMachine.state !== 'running' || stateMachine.isBusy) return;

    this.isPausedForCutOff = true;
    this.beginOperation('pause', 'it is cut off from Wakeline');
  }

  private beginOperation(verb: 'pause' | 'resume', reason: string): void {
    // If the hook fails, the state machine logs the failure and leaves the agent failed.
    this.stateMachine.runOperation(verb, { by: 'wakeline', reason }).catch(() => undefined);
  }
}
