import { setTimeout as sleep } from 'node:timers/promises';
import { Inject, Injectable, type OnApplicationBootstrap, type OnModuleDestroy } from '@nestjs/common';
import { messageOf } from '@wakeline/domain';
import { describeLoss, GapLedger, LOSS_REMEDY, type Loss } from '@wakeline/log';
import { Connection, Host } from '@wakeline/service';
import { Gauge } from 'prom-client';

const CHECK_EVERY_MS = 24 * 3_600_000;
const REPORT_TIMEOUT_MS = 3000;
const RETRY_MS = 1000;
/** A check that nobody waits for pauses this many times as long as it reads. */
const PAUSE_FACTOR = 4;

export interface LossReport {
  /** The loss that the last finished check found. */
  loss: Loss | undefined;
  /**
   * How far the present check has come. It is set only while no check has finished since the log may have been
   * replaced.
   */
  checkedThrough?: number;
}

/**
 * Reads the whole log to find lost and damaged events: at the start, whenever NATS comes back, once a day, and for
 * `doctor`. NATS checks a message's bytes only when it reads them, and then passes over a damaged one, so nothing
 * cheaper would do.
 */
@Injectable()
export class LossCheck implements OnApplicationBootstrap, OnModuleDestroy {
  private loss: Loss | undefined;
  /** Whether a check has finished since the log may last have been replaced. */
  private isCurrent = false;
  private ledger = new GapLedger();
  private checking: Promise<void> | undefined;
  private waiters = 0;
  /** It is aborted to begin the next check at once. */
  private restart = new AbortController();
  private isStopped = false;

  constructor(
    @Inject(Host) private readonly host: Host,
    @Inject(Connection) private readonly connection: Connection,
  ) {
    connection.log.on('log-may-be-replaced', () => this.startOver());
    host.readinessChecks.set('log', () => this.loss && `${describeLoss(this.loss)}. ${LOSS_REMEDY}`);
    const gauge = new Gauge({
      name: 'wakeline_log_lost_events',
      help: 'Events that the log has lost, as of its last check',
      registers: [host.metrics],
      collect: (): void => gauge.set(this.loss?.count ?? 0),
    });
  }

  /** Whether a check has shown that the log, as it is now, has all of its events. */
  get isComplete(): boolean {
    return this.isCurrent && !this.loss;
  }

  onApplicationBootstrap(): void {
    void this.run();
  }

  onModuleDestroy(): void {
    this.isStopped = true;
    this.restart.abort();
  }

  /** Checks the log, and waits a while for the result. A long log's check goes on afterwards. */
  async report(): Promise<LossReport> {
    this.waiters++;
    const waiting = new AbortController();
    try {
      // A check that is under way may already have passed damage that happened since, so a fresh check follows it.
      const fresh = Promise.resolve(this.checking).then(() => this.check());
      await Promise.race([fresh, sleep(REPORT_TIMEOUT_MS, undefined, { signal: waiting.signal })]);
    } finally {
      waiting.abort();
      this.waiters--;
    }
    return this.isCurrent ? { loss: this.loss } : { loss: this.loss, checkedThrough: this.ledger.position };
  }

  private startOver(): void {
    this.isCurrent = false;
    this.restart.abort();
  }

  private async run(): Promise<void> {
    while (!this.isStopped) {
      this.restart = new AbortController();
      const { signal } = this.restart;
      // While there is a loss, the check resumes from where it ended. That is how it sees an admin accept the loss
      // through any replica.
      await this.check(this.isCurrent && this.loss ? this.ledger : undefined);
      await sleep(this.isComplete ? CHECK_EVERY_MS : RETRY_MS, undefined, { signal }).catch(() => undefined);
    }
  }

  private check(ledger = new GapLedger()): Promise<void> {
    this.checking ??= this.read(ledger, this.restart.signal)
      .catch((error: unknown) =>
        this.host.logger.debug({ error: messageOf(error) }, "the log's check will begin again"),
      )
      .finally(() => {
        this.checking = undefined;
      });
    return this.checking;
  }

  private async read(ledger: GapLedger, signal: AbortSignal): Promise<void> {
    const { log, gate } = this.connection;
    // This throws during a restore, while the log is incomplete.
    await gate.requireOpen();
    this.ledger = ledger;
    let resumedAtMs = performance.now();
    const loss = await ledger.readToEnd(log, async () => {
      const pauseMs = this.waiters > 0 ? 0 : PAUSE_FACTOR * (performance.now() - resumedAtMs);
      await sleep(Math.min(pauseMs, RETRY_MS), undefined, { signal });
      resumedAtMs = performance.now();
    });
    signal.throwIfAborted();
    const isNewLoss = loss && !this.loss;
    // Each delete adds gaps that a check can't tell from lost events. So the first list of a loss's positions is the
    // most exact, and is kept.
    const isSameLoss = this.isCurrent && loss?.count === this.loss?.count;
    if (!isSameLoss) this.loss = loss;
    this.isCurrent = true;
    if (!isNewLoss) return;
    this.host.logger.error({ error: `${describeLoss(loss)}. ${LOSS_REMEDY}` }, 'the log is damaged');
    // The loop may be asleep until the next day, and must now watch for an admin's acceptance.
    this.restart.abort();
  }
}
