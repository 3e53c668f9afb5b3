import 'reflect-metadata';
import type { ModuleMetadata, Provider } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import type { NestFastifyApplication } from '@nestjs/platform-fastify';
import { TerminusModule } from '@nestjs/terminus';
import { BlobStore, DraftStore, EventStore, jetStreamStorage, Log, SnapshotStore, Storage } from '@wakeline/log';
import { Access } from './access/access.js';
import { Connection } from './connection.js';
import { HealthController } from './health.controller.js';
import { Host } from './host.js';
import { ProblemFilter } from './http-errors.js';
import { httpAdapter } from './http-server.js';
import { NatsTransport, PassErrorFilter } from './nats-transport.js';
import type { HttpPort } from './port.js';

/** One of Wakeline's services, as the Nest controllers and providers that it consists of. */
export interface ServiceDefinition extends Pick<ModuleMetadata, 'controllers' | 'providers'> {
  name: string;
  /**
   * It marks a service that is only a client of the others. Such a service can inject only `Host`, and has no handlers
   * on NATS.
   */
  isClientOnly?: true;
}

export interface RunningService {
  /** Answers the requests in flight, and then closes the service's connections. */
  close(): Promise<void>;
}

class ServiceModule {}

function storageProviders(log: Log, { config, logger }: Host): Provider[] {
  const storage = jetStreamStorage(log, config.replicas, (err) => logger.debug({ err }, 'a snapshot is not available'));
  return [
    { provide: Storage, useValue: storage },
    { provide: EventStore, useValue: storage.events },
    { provide: SnapshotStore, useValue: storage.snapshots },
    { provide: BlobStore, useValue: storage.blobs },
    { provide: DraftStore, useValue: storage.drafts },
  ];
}

/**
 * Connects a service to NATS, and starts its handlers. Given a port, the service takes that port over once it is ready,
 * and closes the port when it stops. Its providers can inject `Host`, `Connection`, `Access`, `Log`, and `Storage` or
 * any of its stores.
 */
export async function startService(
  definition: ServiceDefinition,
  host: Host,
  port?: HttpPort,
): Promise<RunningService> {
  const { name, controllers = [], providers = [] } = definition;
  const connection = definition.isClientOnly ? undefined : await Connection.open(name, host);
  const access = connection && new Access(host, connection.log);
  const logProviders = connection && [
    { provide: Connection, useValue: connection },
    { provide: Access, useValue: access },
    { provide: Log as never, useValue: connection.log },
    ...storageProviders(connection.log, host),
  ];
  const app = await NestFactory.create<NestFastifyApplication>(
    {
      module: ServiceModule,
      imports: [TerminusModule.forRoot({ logger: false })],
      controllers: [HealthController, ...controllers],
      providers: [{ provide: Host, useValue: host }, ...(logProviders ?? []), ...providers],
    },
    httpAdapter(host, port),
    { logger: false, bodyParser: false, abortOnError: false },
  );
  app.useGlobalFilters(new ProblemFilter(host.logger));
  const transport = connection && access && new NatsTransport(name, connection, access, host);
  // Initialization is deferred, because Nest applies only the filters that are set before it.
  if (transport) {
    app
      .connectMicroservice({ strategy: transport }, { deferInitialization: true })
      .useGlobalFilters(new PassErrorFilter());
  }
  await app.init();
  await app.startAllMicroservices();
  if (port) {
    const fastify = app.getHttpAdapter().getInstance();
    await fastify.ready();
    port.handler = fastify.routing.bind(fastify);
  }

  return {
    async close() {
      // The transport closes first, because the requests in flight still need the providers that Nest is about to stop.
      await transport?.close();
      await app.close();
      await connection?.close();
    },
  };
}
