import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { messageOf, WakelineError } from '@wakeline/domain';
import { withDeadline } from '../waiting.js';

const HEALTH_CHECK_TIMEOUT_MS = 5000;

/** Where the health probes are served. */
export interface ProbeOptions {
  /** The port to listen on. With 0, the system chooses a free port. */
  port: number;
  /**
   * The address to listen on, `127.0.0.1` by default. Kubernetes probes a pod's own address, so there use `0.0.0.0`.
   */
  host?: string | undefined;
}

/** A running server of health probes. */
export interface Probes {
  /** The port that the server listens on. */
  port: number;
  /** Stops the server, and closes its connections. */
  close(): Promise<void>;
}

/**
 * Serves liveness and readiness probes over HTTP, as for Kubernetes. `/health/live` is always 200. `/health/ready` is
 * 200 if `health` resolves, and an error if it rejects. The signal that `health` gets aborts after 5 s.
 *
 * Neither probe makes a request to Wakeline, so an outage of Wakeline restarts no pod. For an `Agent`, use
 * `agent.serveProbes()`.
 *
 * @example
 * const probes = await serveProbes((signal) => database.ping({ signal }), { port: 8081, host: '0.0.0.0' });
 */
export async function serveProbes(
  health: (signal: AbortSignal) => Promise<void>,
  options: ProbeOptions,
): Promise<Probes> {
  const { port, host = '127.0.0.1' } = options;
  const server = createServer((request, response) => void answerProbe(request, response, health));

  server.listen(port, host);
  await once(server, 'listening').catch((cause: unknown) => {
    throw new WakelineError('unavailable', `Can't serve probes on port ${port}: ${messageOf(cause)}`, { cause });
  });

  return {
    port: (server.address() as AddressInfo).port,
    async close() {
      server.close();
      server.closeAllConnections();
      await once(server, 'close');
    },
  };
}

async function answerProbe(
  request: IncomingMessage,
  response: ServerResponse,
  health: (signal: AbortSignal) => Promise<void>,
): Promise<void> {
  const path = request.url?.split('?')[0];
  try {
    if (path === '/health/ready') await withDeadline(HEALTH_CHECK_TIMEOUT_MS, [], health);
    else if (path !== '/health/live') throw new WakelineError('not_found', 'Ask for /health/live or /health/ready');
  } catch (cause) {
    const error = cause instanceof WakelineError ? cause : new WakelineError('unavailable', messageOf(cause));
    response.writeHead(error.status, { 'content-type': 'application/problem+json' }).end(JSON.stringify(error));
    return;
  }
  response.writeHead(200, { 'content-type': 'application/json' }).end('{"status":"ok"}');
}
