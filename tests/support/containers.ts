import { GenericContainer, getContainerRuntimeClient, Wait } from 'testcontainers';
import { defer } from './scope.js';

export function dockerAnswers(): Promise<boolean> {
  return getContainerRuntimeClient().then(
    () => true,
    () => false,
  );
}

/** Returns the host and port at which the container's port is reached. */
async function start(container: GenericContainer, port: number, ready: RegExp, times = 1): Promise<string> {
  const started = await container.withExposedPorts(port).withWaitStrategy(Wait.forLogMessage(ready, times)).start();
  defer(() => started.stop());
  return `${started.getHost()}:${started.getMappedPort(port)}`;
}

export async function startPostgresContainer(): Promise<string> {
  const password = crypto.randomUUID();
  const container = new GenericContainer('postgres:17-alpine').withEnvironment({ POSTGRES_PASSWORD: password });
  // The image starts the server twice: once to set it up, and once to serve.
  return `postgres://postgres:${password}@${await start(container, 5432, /ready to accept connections/, 2)}/postgres`;
}

export async function startNatsContainer(): Promise<string> {
  return `nats://${await start(new GenericContainer('nats:2-alpine').withCommand(['-js']), 4222, /Server is ready/)}`;
}
