import type { NatsConnection } from '@nats-io/transport-node';
import { DEFAULT_NATS_URL, messageOf, natsOptions } from '@wakeline/domain';
import { assertSupportedNats, connectLog, ReadRelay, type Log } from '@wakeline/log';
import pRetry from 'p-retry';
import type { Config } from './config.js';
import type { Host } from './host.js';
import { mayAnswer, PING, PULSE, PULSE_MS } from './requests.js';
import { RestoreGate } from './restore-gate.js';

/** Where each service has a NATS user of its own, only lifecycle's may make the stream, and the others wait for it. */
async function ensureStream(service: string, log: Log, { natsAccess, replicas }: Config): Promise<void> {
  if (service === 'lifecycle' || !(natsAccess.user ?? natsAccess.credsFile)) await log.create(replicas);
  else await log.end();
}

function startRelay({ nats }: Log, { logger }: Host): ReadRelay {
  return new ReadRelay(nats, (subject, error) => {
    logger.warn({ service: 'lifecycle', subject, error: messageOf(error) }, 'did not relay a read');
  });
}

/** One service's connection to NATS, and the log on it. It waits for NATS to come, and to come back. */
export class Connection {
  online = true;
  readonly gate: RestoreGate;
  private readonly pulse: NodeJS.Timeout;

  private constructor(
    readonly nats: NatsConnection,
    readonly log: Log,
    service: string,
    { logger, checks, config }: Host,
    private readonly relay: ReadRelay | undefined,
  ) {
    this.gate = new RestoreGate(log, config.awaitRestore);
    checks.set(service, () => (this.online ? this.gate.closed : 'NATS is away'));
    nats.subscribe(PING + service, {
      queue: service,
      callback: (error, message) => void (error ?? (mayAnswer(message) && message.respond())),
    });
    const replica = crypto.randomUUID();
    this.pulse = setInterval(() => {
      if (!this.online || nats.isClosed()) return;
      nats.publish(PULSE + service, replica);
      // It keeps readiness true to the gate while no request comes.
      this.gate.pass().catch(() => undefined);
    }, PULSE_MS);
    void (async (): Promise<void> => {
      for await (const { type } of nats.status()) {
        if (type !== 'disconnect' && type !== 'reconnect') continue;
        this.online = type === 'reconnect';
        logger.warn({ service }, this.online ? 'NATS is back' : 'NATS is away');
        // It may have come back with an empty disk.
        if (this.online)
          ensureStream(service, log, config).catch((err: unknown) => logger.debug({ err }, 'no stream yet'));
      }
      this.online = false;
    })();
  }

  static async open(service: string, host: Host): Promise<Connection> {
    const { natsUrl = DEFAULT_NATS_URL, natsAccess } = host.config;
    const patiently = <T>(what: string, attempt: () => Promise<T>): Promise<T> =>
      pRetry(attempt, {
        retries: Infinity,
        minTimeout: 100,
        maxTimeout: 1000,
        signal: host.draining.signal,
        onFailedAttempt({ error, attemptNumber }) {
          if (attemptNumber % 30 === 1) host.logger.warn({ service, error: messageOf(error) }, `waiting for ${what}`);
        },
      });
    const servers = natsOptions(natsUrl).servers.join(', ');
    // A server that is slow to answer fails the first attempt only after seconds.
    host.logger.info({ service, servers }, 'connecting to NATS');
    const log = await patiently(`NATS at ${servers}`, () =>
      connectLog(natsUrl, natsAccess, { name: `wakeline-${service}` }),
    );
    try {
      assertSupportedNats(log.nats);
    } catch (error) {
      await log.nats.close();
      throw error;
    }
    // The other services read through the relay, so it runs for as long as the connection, even during a restore.
    const relay = service === 'lifecycle' ? startRelay(log, host) : undefined;
    await patiently('the stream WAKELINE', () => ensureStream(service, log, host.config));
    const connection = new Connection(log.nats, log, service, host, relay);
    await connection.gate.pass().catch(() => undefined);
    return connection;
  }

  async close(): Promise<void> {
    clearInterval(this.pulse);
    if (this.online) await this.relay?.drain().catch(() => undefined);
    if (this.online) await this.nats.flush().catch(() => undefined);
    await this.nats.close();
  }
}
