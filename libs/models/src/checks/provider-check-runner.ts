import {
  messageOf,
  type ProviderFindings,
  type ModelChoice,
  type WorkerOffer,
  type ProviderCheck,
} from '@wakeline/domain';
import type { ModelSelector } from '../selection/model-selector.js';

/** However often users request checks, a worker starts them no more often than this. */
const MIN_START_INTERVAL_MS = 500;

/**
 * Runs, in the background, the checks of model providers that lifecycle requests from this worker. The findings are
 * kept until lifecycle stops requesting them. Both travel in the worker's regular `settings.offer` query.
 */
export class ProviderCheckRunner {
  /** A check that is still running has the value `undefined`. */
  private readonly findingsByCheckId = new Map<string, ProviderFindings | undefined>();
  private lastStartMs = -Infinity;

  constructor(
    private readonly models: ModelSelector,
    private readonly onCheckFinished: () => void,
  ) {}

  /** Starts the checks that are new, and forgets the checks that are no longer requested. */
  setRequestedChecks(checks: readonly ProviderCheck[], signal: AbortSignal): void {
    for (const id of this.findingsByCheckId.keys()) {
      if (!checks.some((check) => check.id === id)) this.findingsByCheckId.delete(id);
    }

    const newChecks = checks.filter(({ id }) => !this.findingsByCheckId.has(id));
    if (newChecks.length === 0 || performance.now() - this.lastStartMs < MIN_START_INTERVAL_MS) return;

    this.lastStartMs = performance.now();
    for (const { id, choice } of newChecks) void this.runCheck(id, choice, signal);
  }

  /** The findings of the checks that have finished, for the worker's next offer. */
  listFindings(): WorkerOffer['checked'] {
    const finished = [...this.findingsByCheckId].flatMap(([id, findings]) => (findings ? { id, ...findings } : []));
    return finished.length > 0 ? finished : undefined;
  }

  private async runCheck(id: string, choice: ModelChoice, signal: AbortSignal): Promise<void> {
    this.findingsByCheckId.set(id, undefined);
    const findings = await this.models.check(choice, signal).catch((error: unknown) => ({ problem: messageOf(error) }));

    const isStillRequested = this.findingsByCheckId.has(id);
    if (!isStillRequested) return;
    this.findingsByCheckId.set(id, findings);
    this.onCheckFinished();
  }
}
