import { once } from 'node:events';
import { createServer } from 'node:http';
import { WakelineError } from '@wakeline/domain';
import type { Config } from './config.js';

const STARTING = new WakelineError('unavailable', 'It is starting, or waits for NATS; its own log says which', {
  reason: 'log_away',
});

/** Holds the port while the services start, so that a pod that only waits for NATS is seen to be alive. */
export async function withEarlyProbes({ host, port }: Config, start: () => Promise<void>): Promise<void> {
  const server = createServer(({ url }, response) => {
    const live = url === '/health/live';
    const headers = { 'content-type': live ? 'application/json' : 'application/problem+json', connection: 'close' };
    response.writeHead(live ? 200 : 503, { ...headers, ...(!live && { 'retry-after': '1' }) });
    response.end(JSON.stringify(live ? { status: 'ok' } : STARTING));
  });
  await once(server.listen(port, host), 'listening');
  try {
    await start();
  } finally {
    server.close();
    server.closeAllConnections();
  }
}
