import { areWorkersHeld, durationMsOf, findKind, messageOf, RETENTION } from '@wakeline/domain';
import type { DomainReader, FinishedEntity, RetentionSummary } from '@wakeline/domain';
import type { Environment } from '../environment.js';
import { sleep } from '../sleep.js';
import type { RuleEraser } from './rule-eraser.js';

const MEAN_PAUSE_MS = 2000;
const PURGE_BATCH_SIZE = 256;
/** Overwriting is slow, and a batch should end within the time that a stop allows. */
const OVERWRITE_BATCH_SIZE = 24;
/** An entity that refused its delete is tried again after this long. */
const START_OVER_MS = 3_600_000;

/** How far one revision of a rule has come through the finished entities of its kind. */
interface Progress {
  revision: number;
  startedMs: number;
  last?: FinishedEntity | undefined;
}

/**
 * Applies the retention rules. Every few seconds it asks each rule's view for the entities that are old enough, and has
 * them erased in batches. Any number of replicas may do so at once, because each delete is decided against the log.
 */
export class RetentionSweeper {
  /** By kind, why the rule's last sweep has failed. */
  readonly failures = new Map<string, string>();
  private readonly progressByKind = new Map<string, Progress>();
  /** Each kind is swept by itself, so that a slow kind holds up no other. */
  private readonly sweepsByKind = new Map<string, Promise<unknown>>();
  private running: Promise<void> | undefined;
  private readonly stopping = new AbortController();

  constructor(
    private readonly environment: Environment,
    private readonly reader: DomainReader,
    private readonly eraser: RuleEraser,
  ) {}

  start(): void {
    this.running = this.keepSweeping();
  }

  async stop(): Promise<void> {
    this.stopping.abort();
    await this.running;
    await Promise.all(this.sweepsByKind.values());
  }

  private async keepSweeping(): Promise<void> {
    // The pause is random, so that replicas seldom take the same entities.
    while (await sleep(MEAN_PAUSE_MS * (0.5 + Math.random()), this.stopping.signal)) {
      if (!this.environment.isServing()) continue;
      try {
        // A restore may be meant to bring back what a rule has erased, so the rules wait for an admin too.
        if (await areWorkersHeld(this.reader)) continue;
        const rules = await this.reader.loadAll(RETENTION);
        for (const { id, state } of rules) {
          if (state === 'active') this.beginSweep(id);
          else this.failures.delete(id);
        }
      } catch (err) {
        this.environment.logger.debug({ err }, 'the retention rules wait for the next sweep');
      }
    }
  }

  private beginSweep(kind: string): void {
    if (this.sweepsByKind.has(kind)) return;
    const sweeping = this.sweep(kind).then(
      () => this.failures.delete(kind),
      (error: unknown) => this.recordFailure(kind, messageOf(error)),
    );
    this.sweepsByKind.set(
      kind,
      sweeping.finally(() => this.sweepsByKind.delete(kind)),
    );
  }

  private recordFailure(kind: string, error: string): void {
    const isNew = this.failures.get(kind) !== error;
    if (isNew) this.environment.logger.warn({ kind, error }, 'a retention rule failed, and will be retried');
    this.failures.set(kind, error);
  }

  private async sweep(kindName: string): Promise<void> {
    const kind = findKind(kindName);
    while (!this.stopping.signal.aborted) {
      // The rule is read for each batch, so that an admin who removes it stops a long sweep at once.
      const rule = await this.reader.load(RETENTION, kindName);
      if (rule?.state !== 'active') return;

      const progress = this.progressOf(rule);
      const untilMs = Date.now() - durationMsOf(rule.keep);
      const limit = rule.overwrite ? OVERWRITE_BATCH_SIZE : PURGE_BATCH_SIZE;
      const { items } = await this.environment.views.listFinished(kind, { untilMs, after: progress.last, limit });
      const ids = items.map(({ id }) => id);
      await this.eraser.erase(kind, rule, ids, untilMs);

      progress.last = items.at(-1) ?? progress.last;
      if (items.length < limit) return;
    }
  }

  /** A sweep goes on from where the last one ended, so that entities which must stay are not read again each time. */
  private progressOf({ id, revision }: RetentionSummary): Progress {
    const known = this.progressByKind.get(id);
    if (known?.revision === revision && performance.now() - known.startedMs < START_OVER_MS) return known;

    const progress = { revision, startedMs: performance.now() };
    this.progressByKind.set(id, progress);
    return progress;
  }
}
