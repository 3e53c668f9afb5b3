import 'reflect-metadata';
import type { ModuleMetadata } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import type { NestFastifyApplication } from '@nestjs/platform-fastify';
import { TerminusModule } from '@nestjs/terminus';
import { Blobs, Drafts, Log } from '@wakeline/log';
import { Access } from './access/access.js';
import { Connection } from './connection.js';
import { HealthController } from './health.controller.js';
import { Host } from './host.js';
import { ProblemFilter } from './http-errors.js';
import { httpAdapter } from './http-server.js';
import { NatsTransport, PassErrorFilter } from './nats-transport.js';
import type { Port } from './port.js';

export interface ServiceDefinition extends Pick<ModuleMetadata, 'controllers' | 'providers'> {
  name: string;
  /** For a service that is only a client of the others. It gets just `Host`, and has no handlers on NATS. */
  offLog?: true;
}

export interface RunningService {
  /** Answers what is in flight, then lets go of everything. */
  close(): Promise<void>;
}

class ServiceModule {}

/**
 * Connects a service to NATS and starts its handlers. Given a port, it takes that over once it is ready, and closes it in the end.
 * Its providers can inject `Host`, `Connection`, `Access`, `Log`, `Blobs` and `Drafts`.
 */
export async function startService(definition: ServiceDefinition, host: Host, port?: Port): Promise<RunningService> {
  const { name, controllers = [], providers = [] } = definition;
  const connection = definition.offLog ? undefined : await Connection.open(name, host);
  const access = connection && new Access(host, connection.log);
  const { replicas } = host.config;
  const onLog = connection && [
    { provide: Connection, useValue: connection },
    { provide: Access, useValue: access },
    { provide: Log as never, useValue: connection.log },
    { provide: Blobs, useValue: new Blobs(connection.log, replicas) },
    { provide: Drafts, useValue: new Drafts(connection.log, replicas) },
  ];
  const app = await NestFactory.create<NestFastifyApplication>(
    {
      module: ServiceModule,
      imports: [TerminusModule.forRoot({ logger: false })],
      controllers: [HealthController, ...controllers],
      providers: [{ provide: Host, useValue: host }, ...(onLog ?? []), ...providers],
    },
    httpAdapter(host, port),
    { logger: false, bodyParser: false, abortOnError: false },
  );
  app.useGlobalFilters(new ProblemFilter(host.logger));
  const transport = connection && access && new NatsTransport(name, connection, access, host);
  if (transport)
    app
      .connectMicroservice({ strategy: transport }, { deferInitialization: true })
      .useGlobalFilters(new PassErrorFilter());
  await app.init();
  await app.startAllMicroservices();
  if (port) {
    const fastify = app.getHttpAdapter().getInstance();
    await fastify.ready();
    port.handler = fastify.routing.bind(fastify);
  }

  return {
    async close() {
      // Before Nest stops the providers, which the requests in hand still need.
      await transport?.close();
      await app.close();
      await connection?.close();
    },
  };
}
