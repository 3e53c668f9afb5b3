import { statfs } from 'node:fs/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import { Inject, Injectable, type OnApplicationBootstrap, type OnModuleDestroy } from '@nestjs/common';
import { messageOf, WakelineError } from '@wakeline/domain';
import { isStoreFull, Reserve, storeFullError } from '@wakeline/log';
import { Connection, Host } from '@wakeline/service';
import { Gauge } from 'prom-client';
import { NatsMonitor } from './nats-monitor.js';

const CHECK_EVERY_MS = 2000;
const MIN_FREE_BYTES = 1024 * 1024;
const RESTART_REMEDY =
  'Make room on that disk. nats-server then needs a restart, which `wakeline dev` and the shipped deployments do by themselves';

/**
 * Watches for a full JetStream store or a full disk, so that callers get the real cause when the log can't be written.
 * It also keeps the reserve, which lets stops, revocations and erasures through when the store is full.
 */
@Injectable()
export class StorageGuard implements OnApplicationBootstrap, OnModuleDestroy {
  /** While it is true, only urgent events are appended. */
  isFull = false;
  private diskFault: string | undefined;
  /** Why the log could not be read at the last check, as when it has no leader. */
  private outage: string | undefined;
  /** How many appends in a row had no answer, while the stream stayed at one sequence and did answer reads. */
  private unanswered = { sequence: 0, appends: 0 };
  /**
   * The bytes that JetStream had stored when the reserve was last found complete. While that number stays the same, the
   * store can't have filled.
   */
  private storedBytes: number | undefined;
  private checking: Promise<void> | undefined;
  private readonly reserve: Reserve;
  private readonly stopping = new AbortController();

  constructor(
    @Inject(Host) private readonly host: Host,
    @Inject(Connection) private readonly connection: Connection,
    @Inject(NatsMonitor) private readonly monitor: NatsMonitor,
  ) {
    this.reserve = new Reserve(connection.log, host.config.replicas);
    connection.log.on('log-may-be-replaced', () => void this.reset());
    host.readinessChecks.set('storage', () => this.fault?.message ?? this.outage);
    const gauge = new Gauge({
      name: 'wakeline_log_unwritable',
      help: "1 while the log's store or disk is full",
      registers: [host.metrics],
      collect: (): void => gauge.set(this.fault ? 1 : 0),
    });
  }

  /** The error that callers get while the log can't be written. */
  get fault(): WakelineError | undefined {
    if (this.diskFault) return diskFull(this.diskFault);
    return this.isFull ? storeFullError() : undefined;
  }

  async onApplicationBootstrap(): Promise<void> {
    await this.check();
    void this.keepChecking();
  }

  async onModuleDestroy(): Promise<void> {
    this.stopping.abort();
    await this.checking;
  }

  /** Frees the reserve, after JetStream has refused an append for lack of room. */
  async spendReserve(): Promise<void> {
    // An attempt to replenish the reserve may be what has filled the store.
    await this.checking;
    this.becomeFull();
    await this.reserve.spend();
  }

  /**
   * Looks into an append that got no answer, and throws if a full disk is the cause. NATS does not answer an append
   * that its disk refuses.
   */
  async explainUnansweredAppend(): Promise<void> {
    const sequence = await this.lastSequence();
    if (sequence === this.unanswered.sequence) this.unanswered.appends++;
    else if (sequence !== undefined) this.unanswered = { sequence, appends: 1 };
    await this.checkDisk();
    if (this.diskFault) throw diskFull(this.diskFault);
  }

  check(): Promise<void> {
    this.checking ??= Promise.all([this.checkDisk(), this.checkLog()])
      .then(() => this.checkStore())
      .catch((error: unknown) => this.host.logger.debug({ error: messageOf(error) }, "the store can't be checked"))
      .finally(() => {
        this.checking = undefined;
      });
    return this.checking;
  }

  private async keepChecking(): Promise<void> {
    while (await sleep(CHECK_EVERY_MS, true, { signal: this.stopping.signal }).catch(() => false)) {
      if (this.connection.isOnline) await this.check();
    }
  }

  private async reset(): Promise<void> {
    this.storedBytes = undefined;
    this.unanswered = { sequence: 0, appends: 0 };
    this.isFull = await isStoreFull(this.connection.log).catch(() => this.isFull);
  }

  private async checkLog(): Promise<void> {
    this.outage = await this.connection.log.end().then(() => undefined, messageOf);
  }

  private async checkStore(): Promise<void> {
    if (this.diskFault || this.outage || this.connection.gate.closedReason) return;
    const { log } = this.connection;
    if (!this.isFull && (await log.storedBytes()) === this.storedBytes) return;
    if (await this.reserve.replenish()) this.isFull = false;
    else this.becomeFull();
    this.storedBytes = await log.storedBytes();
  }

  private becomeFull(): void {
    if (!this.isFull) this.host.logger.error({ error: storeFullError().message }, 'the store is full');
    this.isFull = true;
  }

  private async checkDisk(): Promise<void> {
    const fault = (await this.fullDataFolder()) ?? (await this.writeError());
    if (fault && !this.diskFault) this.host.logger.error({ error: fault }, "the log can't be written");
    this.diskFault = fault;
  }

  private async fullDataFolder(): Promise<string | undefined> {
    const { dataDir } = this.host.config;
    if (!dataDir) return undefined;
    const { bavail, bsize } = await statfs(dataDir);
    if (bavail * bsize >= MIN_FREE_BYTES) return undefined;
    return `The disk of ${dataDir} is full. Make room on it, and writes go on by themselves`;
  }

  /** After one write has failed, NATS takes no more for that stream until it restarts. */
  private async writeError(): Promise<string | undefined> {
    const error = await this.monitor.writeError();
    if (error) return `The disk under NATS refuses writes (${error}). ${RESTART_REMEDY}`;
    // With no monitoring port, the only sign is the silence.
    if (this.host.config.natsMonitorUrl || this.unanswered.appends < 2) return undefined;
    if ((await this.lastSequence()) !== this.unanswered.sequence) return undefined;
    return `NATS answers reads and stores no writes, as when its disk is full. ${RESTART_REMEDY}`;
  }

  private lastSequence(): Promise<number | undefined> {
    return this.connection.log.lastWritten().catch(() => undefined);
  }
}

function diskFull(detail: string): WakelineError {
  return new WakelineError('unavailable', detail, { reason: 'disk_full' });
}
