import { GenericContainer, getContainerRuntimeClient, Wait } from 'testcontainers';
import { defer } from './scope.js';

/** Whether a Docker engine is available. If one is, tests run Postgres and NATS in containers. */
export function dockerAnswers(): Promise<boolean> {
  return getContainerRuntimeClient().then(
    () => true,
    () => false,
  );
}

/**
 * Starts a container, and waits until it has logged `ready` so many times. Returns the `host:port` that reaches `port`.
 */
async function start(container: GenericContainer, port: number, ready: RegExp, times = 1): Promise<string> {
  const started = await container.withExposedPorts(port).withWaitStrategy(Wait.forLogMessage(ready, times)).start();
  defer(() => started.stop());
  return `${started.getHost()}:${started.getMappedPort(port)}`;
}

/** Returns the server's URL. */
export async function startPostgresContainer(): Promise<string> {
  const password = crypto.randomUUID();
  const container = new GenericContainer('postgres:17-alpine').withEnvironment({ POSTGRES_PASSWORD: password });
  // The image starts the server twice: once to set it up, and once to serve.
  const address = await start(container, 5432, /ready to accept connections/, 2);
  return `postgres://postgres:${password}@${address}/postgres`;
}

/** Returns the server's URL. */
export async function startNatsContainer(): Promise<string> {
  const container = new GenericContainer('nats:2-alpine').withCommand(['-js']);
  const address = await start(container, 4222, /Server is ready/);
  return `nats://${address}`;
}
