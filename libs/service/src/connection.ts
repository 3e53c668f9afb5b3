import type { NatsConnection } from '@nats-io/transport-node';
import { DEFAULT_NATS_URL, messageOf, natsOptions } from '@wakeline/domain';
import { assertSupportedNats, connectLog, ReadRelay, type Log } from '@wakeline/log';
import pRetry from 'p-retry';
import type { Config } from './config.js';
import type { Host } from './host.js';
import { mayAnswer, PING, PULSE, PULSE_MS } from './requests.js';
import { RestoreGate } from './restore-gate.js';

/** While a service waits for NATS, it logs the first failed attempt, and then one in this many. */
const ATTEMPTS_PER_WARNING = 30;

/**
 * One service's connection to NATS, and the log on that connection. It waits for NATS to start, and reconnects after an outage.
 * It also shows other services that this service is up, by answering pings and by sending pulses.
 */
export class Connection {
  online = true;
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
    host.checks.set(service, () => (this.online ? this.gate.closed : 'NATS is away'));
    this.answerPings();
    const replicaId = crypto.randomUUID();
    this.pulseTimer = setInterval(() => this.sendPulse(replicaId), PULSE_MS);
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
    if (this.online) await this.relay?.drain().catch(() => undefined);
    if (this.online) await this.nats.flush().catch(() => undefined);
    await this.nats.close();
  }

  private answerPings(): void {
    this.nats.subscribe(PING + this.service, {
      queue: this.service,
      callback: (error, message) => {
        if (!error && mayAnswer(message)) message.respond();
      },
    });
  }

  private sendPulse(replicaId: string): void {
    if (!this.online || this.nats.isClosed()) return;
    this.nats.publish(PULSE + this.service, replicaId);
    void this.refreshGate();
  }

  /** Readiness shows the gate's last result. This keeps that result current while no request comes. */
  private async refreshGate(): Promise<void> {
    await this.gate.pass().catch(() => undefined);
  }

  private async watchStatus(): Promise<void> {
    const { service, log } = this;
    const { logger, config } = this.host;
    for await (const { type } of this.nats.status()) {
      if (type === 'disconnect') {
        this.online = false;
        logger.warn({ service }, 'NATS is away');
      } else if (type === 'reconnect') {
        this.online = true;
        logger.warn({ service }, 'NATS is back');
        // NATS may have come back with an empty disk.
        ensureStream(service, log, config).catch((err: unknown) => logger.debug({ err }, 'no stream yet'));
      }
    }
    this.online = false;
  }
}

/** Where each service has a NATS user of its own, only lifecycle may create the stream. The others fail until it exists. */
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
