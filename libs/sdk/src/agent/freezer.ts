import type { AgentSummary } from '@wakeline/domain';
import { withDeadline } from '../waiting.js';
import type { Machine } from './machine.js';
import type { Permit } from './permit.js';

/** Keeps an agent paused while its permit has lapsed, and resumes it afterwards. */
export class Freezer {
  /** Whether the agent is paused only because it was cut off. */
  private hasPaused = false;
  private readonly removers: (() => void)[];

  constructor(
    private readonly machine: Machine,
    private readonly permit: Permit,
    attachmentEnding: AbortSignal,
  ) {
    machine.beforeWork = (signal) =>
      withDeadline(Infinity, [signal, attachmentEnding], (either) => permit.whenValid(either));
    this.removers = [
      permit.onChange(() => this.pauseIfCutOff()),
      machine.onMove(({ to }) => {
        if (to !== 'paused') this.hasPaused = false;
        this.pauseIfCutOff();
      }),
    ];
    this.pauseIfCutOff();
  }

  /** Call this when the log has every move. The agent stays paused if an operator gave an order during the outage. */
  resumeIfInTouch(logged: AgentSummary): void {
    const { machine } = this;
    if (!this.hasPaused || !this.permit.isValid || machine.busy || logged.state !== 'paused') return;
    this.hasPaused = false;
    if (logged.order || logged.standingOrder) return;
    // The machine logs a failure, and leaves the agent failed.
    machine.run('resume', { by: 'wakeline', reason: 'it has reached Wakeline again' }).catch(() => undefined);
  }

  end(): void {
    this.machine.beforeWork = undefined;
    for (const remove of this.removers) remove();
  }

  private pauseIfCutOff(): void {
    const { machine } = this;
    if (this.permit.isValid || machine.state !== 'running' || machine.busy) return;
    this.hasPaused = true;
    machine.run('pause', { by: 'wakeline', reason: 'it is cut off from Wakeline' }).catch(() => undefined);
  }
}
