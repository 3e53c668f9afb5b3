import { setTimeout as sleep } from 'node:timers/promises';
import { WakelineError } from '@wakeline/domain';
import type { Database } from '@wakeline/projection';
import type { ProxyOptions } from '@wakeline/proxy';
import { HttpPort, startService, type Host, type RunningService, type ServiceDefinition } from '@wakeline/service';
import type { WorkerOptions } from '@wakeline/worker-service';
import { portInUseError } from './dev/ports.js';

/**
 * The time that stopping may take, on top of the drain and the grace period of a worker or a proxy. The process then
 * exits anyway, which is safe, because all that was acknowledged is in the log.
 */
const STOP_TIMEOUT_MS = 20_000;

/** What `wakeline dev` gives the two services that are clients of the others. */
export interface ClientServiceOptions {
  worker?: WorkerOptions;
  proxy?: ProxyOptions;
}

type ServiceLoader = (
  openDatabase: () => Promise<Database>,
  options: ClientServiceOptions,
) => Promise<ServiceDefinition>;

/** The imports are dynamic, so that a process loads only the code of the services that it runs. */
const SERVICE_LOADERS: Record<string, ServiceLoader> = {
  lifecycle: async () => (await import('@wakeline/lifecycle')).lifecycle(),
  registry: async (openDatabase) => (await import('@wakeline/registry')).registry(await openDatabase()),
  persistence: async (openDatabase) => (await import('@wakeline/persistence')).persistence(await openDatabase()),
  worker: async (_, options) => (await import('@wakeline/worker-service')).worker(options.worker),
  proxy: async (_, options) => (await import('@wakeline/proxy')).proxy(options.proxy),
  gateway: async () => (await import('@wakeline/gateway')).gateway(),
};

export const SERVICE_NAMES = Object.keys(SERVICE_LOADERS);

/** Starts and stops the services of one process: a single service for `wakeline serve`, and all for `wakeline dev`. */
export class ServiceGroup {
  /** In the order in which they are stopped, which is the reverse of the order in which they started. */
  private readonly running: RunningService[] = [];
  private postgres: Database | undefined;

  constructor(
    private readonly host: Host,
    private readonly embeddedDatabase?: Database,
    private readonly options: ClientServiceOptions = {},
  ) {}

  /** Starts the services in order. The last one serves HTTP, at the URL that is returned. */
  async start(names: readonly string[]): Promise<string> {
    const { config } = this.host;
    const port = new HttpPort(this.host.mounts);
    const url = await port.open(config).catch((error: NodeJS.ErrnoException) => {
      throw error.code === 'EADDRINUSE' ? portInUseError(config.port, '--port') : error;
    });

    for (const name of names) {
      const definition = await SERVICE_LOADERS[name]?.(() => this.openDatabase(name), this.options);
      if (!definition) continue;
      const httpPort = name === names.at(-1) ? port : undefined;
      const service = await startService(definition, this.host, httpPort);
      this.running.unshift(service);
    }
    return url;
  }

  async stop(): Promise<void> {
    const { draining, config, logger, readinessChecks: checks } = this.host;
    const workerGraceMs = checks.has('worker') ? config.worker.graceMs : 0;
    const proxyGraceMs = checks.has('proxy') ? (this.options.proxy?.graceMs ?? config.proxy.graceMs) : 0;
    const timeoutMs = config.drainMs + STOP_TIMEOUT_MS + workerGraceMs + proxyGraceMs;
    const forcedExit = setTimeout(() => {
      logger.error('could not finish stopping in time');
      process.exit(1);
    }, timeoutMs).unref();

    draining.abort();
    // Load balancers need a moment to see that readiness fails, and keep sending requests until they do.
    if (this.running.length > 0) await sleep(config.drainMs);
    for (const service of this.running) await service.close();
    await this.postgres?.destroy();
    clearTimeout(forcedExit);
  }

  private async openDatabase(service: string): Promise<Database> {
    const alreadyOpen = this.embeddedDatabase ?? this.postgres;
    if (alreadyOpen) return alreadyOpen;

    const { config, logger } = this.host;
    if (!config.databaseUrl) {
      throw new WakelineError('validation', `The ${service} service needs WAKELINE_DATABASE_URL`);
    }
    const { openPostgres } = await import('@wakeline/projection');
    this.postgres = openPostgres(config.databaseUrl, ({ message }) =>
      logger.warn({ error: message }, 'lost a database connection'),
    );
    return this.postgres;
  }
}
