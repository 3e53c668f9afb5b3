import { setTimeout as sleep } from 'node:timers/promises';
import { WakelineError } from '@wakeline/domain';
import type { Database } from '@wakeline/projection';
import { Port, startService, type Host, type RunningService, type ServiceDefinition } from '@wakeline/service';
import type { WorkerOptions } from '@wakeline/worker-service';
import { portTaken } from './dev/ports.js';

/** Past this, a process that can't finish stopping gives up. The log has all that was acknowledged. */
const STOP_MS = 20_000;

type LoadService = (database: () => Promise<Database>, options?: WorkerOptions) => Promise<ServiceDefinition>;

/** A process loads only the code of the services that it runs. */
const SERVICES: Record<string, LoadService> = {
  lifecycle: async () => (await import('@wakeline/lifecycle')).lifecycle(),
  registry: async (database) => (await import('@wakeline/registry')).registry(await database()),
  persistence: async (database) => (await import('@wakeline/persistence')).persistence(await database()),
  worker: async (_, options) => (await import('@wakeline/worker-service')).worker(options),
  gateway: async () => (await import('@wakeline/gateway')).gateway(),
};

export const SERVICE_NAMES = Object.keys(SERVICES);

/** The services of one process. The last one named serves HTTP, and is the first to stop. */
export class Services {
  private readonly running: RunningService[] = [];
  private postgres: Database | undefined;

  constructor(
    private readonly host: Host,
    private readonly embedded?: Database,
    private readonly workerOptions?: WorkerOptions,
  ) {}

  /** Returns the URL that they answer at. */
  async start(names: readonly string[]): Promise<string> {
    const { config } = this.host;
    const port = new Port();
    const url = await port.open(config).catch((error: NodeJS.ErrnoException) => {
      throw error.code === 'EADDRINUSE' ? portTaken(config.port, '--port') : error;
    });
    for (const name of names) {
      const definition = await SERVICES[name]?.(() => this.openDatabase(name), this.workerOptions);
      const front = name === names.at(-1) ? port : undefined;
      if (definition) this.running.unshift(await startService(definition, this.host, front));
    }
    return url;
  }

  async stop(): Promise<void> {
    const { draining, config, logger } = this.host;
    const giveUp = setTimeout(
      () => {
        logger.error('could not finish stopping in time');
        process.exit(1);
      },
      config.drainMs + STOP_MS + (this.host.checks.has('worker') ? config.worker.graceMs : 0),
    ).unref();
    draining.abort();
    // Load balancers need a moment to see the failed readiness, and go on sending requests until they do.
    if (this.running.length > 0) await sleep(config.drainMs);
    for (const service of this.running) await service.close();
    await this.postgres?.destroy();
    clearTimeout(giveUp);
  }

  private async openDatabase(service: string): Promise<Database> {
    const { config, logger } = this.host;
    const opened = this.embedded ?? this.postgres;
    if (opened) return opened;
    if (!config.databaseUrl)
      throw new WakelineError('validation', `The ${service} service needs WAKELINE_DATABASE_URL`);
    const { openPostgres } = await import('@wakeline/projection');
    return (this.postgres = openPostgres(config.databaseUrl, ({ message }) =>
      logger.warn({ error: message }, 'lost a database connection'),
    ));
  }
}
