import { messageOf, type Findings, type ModelChoice, type Offer, type ProviderCheck } from '@wakeline/domain';
import type { Models } from './models.js';

/** However often callers ask, a worker starts checks no more often than this. */
const MIN_GAP_MS = 500;

/** The checks of providers that Wakeline wants from this worker, and what they have found. */
export class ProviderChecks {
  /** By the check's id. A check that is still running has no findings. */
  private readonly findings = new Map<string, Findings | undefined>();
  private startedAtMs = -Infinity;

  constructor(
    private readonly models: Models,
    private readonly onFound: () => void,
  ) {}

  /** Starts the checks that are new, and forgets the checks that are no longer wanted. */
  want(checks: readonly ProviderCheck[], signal: AbortSignal): void {
    for (const id of this.findings.keys()) {
      if (!checks.some((check) => check.id === id)) this.findings.delete(id);
    }
    const fresh = checks.filter(({ id }) => !this.findings.has(id));
    if (fresh.length === 0 || performance.now() - this.startedAtMs < MIN_GAP_MS) return;
    this.startedAtMs = performance.now();
    for (const { id, choice } of fresh) void this.run(id, choice, signal);
  }

  /** The findings of the checks that have ended, for the worker's next offer. */
  report(): Offer['checked'] {
    const checked = [...this.findings].flatMap(([id, found]) => (found ? { id, ...found } : []));
    return checked.length > 0 ? checked : undefined;
  }

  private async run(id: string, choice: ModelChoice, signal: AbortSignal): Promise<void> {
    this.findings.set(id, undefined);
    const found = await this.models.check(choice, signal).catch((error: unknown) => ({ problem: messageOf(error) }));
    if (!this.findings.has(id)) return;
    this.findings.set(id, found);
    this.onFound();
  }
}
