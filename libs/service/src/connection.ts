import type { NatsConnection } from '@nats-io/transport-node';
import { DEFAULT_NATS_URL, messageOf, natsOptions } from '@wakeline/domain';
import { assertSupportedNats, connectLog, ReadRelay, type Log } from '@wakeline/log';
import pRetry from 'p-retry';
import type { Config } from './config.js';
import type { Host } from './host.js';
import { hasSafeReplySubject, PING_PREFIX, PULSE_PREFIX, PULSE_EVERY_MS } from './internal-api.js';
import { RestoreGate } from './restore-gate.js';

/** While a service waits for NATS, it logs the first failed attempt, and then one in this many. */
const ATTEMPTS_PER_WARNING = 30;

/**
 * One service's connection to NATS, and the log on that connection. It waits for NATS to start, and reconnects after an
 * outage. It also shows other services that this service is up, by answering pings and by sending pulses.
 */
export class Connection {
  isOnline = true;
  readonly gate: RestoreGate;
  private readonly pulseTimer: NodeJS.Timeout;

  private constructor(
    readonly nats: NatsConnection,
    readonly log: Log,
    private readonly service: string,
    private readonly host: Host,
    private readonly relay: ReadRelay | undefined,
  ) {
    this.gate = new RestoreGate(log, host.config.awaitRestore);
    host.readinessChecks.set(service, () => (this.isOnline ? this.gate.closedReason : 'NATS is away'));
    this.answerPings();
    const replicaId = crypto.randomUUID();
    this.pulseTimer = setInterval(() => this.sendPulse(replicaId), PULSE_EVERY_MS);
    void this.watchStatus();
  }

  static async open(service: string, host: Host): Promise<Connection> {
    const { natsUrl = DEFAULT_NATS_URL, natsAccess } = host.config;
    const servers = natsOptions(natsUrl).servers.join(', ');
    // This is logged at once, because an attempt on a slow server takes seconds to fail.
    host.logger.info({ service, servers }, 'connecting to NATS');
    const connect = (): Promise<Log> => connectLog(natsUrl, natsAccess, { name: `wakeline-${service}` });
    const log = await retryUntilStopped(service, host, `NATS at ${servers}`, connect);
    try {
      assertSupportedNats(log.nats);
    } catch (error) {
      await log.nats.close();
      throw error;
    }

    // The other services read through the relay, so it runs for as long as the connection, even during a restore.
    const relay = service === 'lifecycle' ? startRelay(log, host) : undefined;
    await retryUntilStopped(service, host, 'the stream WAKELINE', () => ensureStream(service, log, host.config));
    const connection = new Connection(log.nats, log, service, host, relay);
    await connection.refreshGate();
    return connection;
  }

  async close(): Promise<void> {
    clearInterval(this.pulseTimer);
    if (this.isOnline) await this.relay?.drain().catch(() => undefined);
    if (this.isOnline) await this.nats.flush().catch(() => undefined);
    await this.nats.close();
  }

  private answerPings(): void {
    this.nats.subscribe(PING_PREFIX + this.service, {
      queue: this.service,
      callback: (error, message) => {
        if (!error && hasSafeReplySubject(message)) message.respond();
      },
    });
  }

  private sendPulse(replicaId: string): void {
    if (!this.isOnline || this.nats.isClosed()) return;
    this.nats.publish(PULSE_PREFIX + this.service, replicaId);
    void this.refreshGate();
  }

  /** Readiness shows the gate's last result. This keeps that result current while no request comes. */
  private async refreshGate(): Promise<void> {
    await this.gate.requireOpen().catch(() => undefined);
  }

  private async watchStatus(): Promise<void> {
    const { service, log } = this;
    const { logger, config } = this.host;
    for await (const { type } of this.nats.status()) {
      if (type === 'disconnect') {
        this.isOnline = false;
        logger.warn({ service }, 'NATS is away');
      } else if (type === 'reconnect') {
        this.isOnline = true;
        logger.warn({ service }, 'NATS is back');
        // NATS may have come back with an empty disk.
        ensureStream(service, log, config).catch((err: unknown) => logger.debug({ err }, 'no stream yet'));
      }
    }
    this.isOnline = false;
  }
}

/**
 * Where each service has a NATS user of its own, only lifecycle may create the stream. The others fail until it exists.
 */
async function ensureStream(service: string, log: Log, { natsAccess, replicas }: Config): Promise<void> {
  const hasOwnUser = Boolean(natsAccess.user ?? natsAccess.credsFile);
  if (service === 'lifecycle' || !hasOwnUser) await log.create(replicas);
  else await log.end();
}

function startRelay({ nats }: Log, { logger }: Host): ReadRelay {
  return new ReadRelay(nats, (subject, error) => {
    logger.warn({ service: 'lifecycle', subject, error: messageOf(error) }, 'did not relay a read');
  });
}

/** Repeats an attempt until it succeeds or the process begins to stop, and logs what the service is waiting for. */
function retryUntilStopped<T>(service: string, host: Host, awaited: string, attempt: () => Promise<T>): Promise<T> {
  return pRetry(attempt, {
    retries: Infinity,
    minTimeout: 100,
    maxTimeout: 1000,
    signal: host.draining.signal,
    onFailedAttempt({ error, attemptNumber }) {
      if (attemptNumber % ATTEMPTS_PER_WARNING !== 1) return;
      host.logger.warn({ service, error: messageOf(error) }, `waiting for ${awaited}`);
    },
  });
}
