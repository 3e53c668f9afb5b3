import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { messageOf, WakelineError } from '@wakeline/domain';
import { withDeadline } from '../waiting.js';

const CHECK_MS = 5000;

export interface ProbeOptions {
  port: number;
  /** Loopback by default. A kubelet probes the pod's address, so there it must be `0.0.0.0`. */
  host?: string | undefined;
}

export interface Probes {
  port: number;
  close(): Promise<void>;
}

/** Neither probe asks Wakeline, so an outage of the control plane restarts no pod. */
export async function serveProbes(
  health: (signal: AbortSignal) => Promise<void>,
  options: ProbeOptions,
): Promise<Probes> {
  const { port, host = '127.0.0.1' } = options;
  async function answer(path: string | undefined): Promise<void> {
    if (path === '/health/ready') await withDeadline(CHECK_MS, [], health);
    else if (path !== '/health/live') throw new WakelineError('not_found', 'Ask for /health/live or /health/ready');
  }
  const server = createServer((request, response) => {
    answer(request.url?.split('?')[0]).then(
      () => response.writeHead(200, { 'content-type': 'application/json' }).end('{"status":"ok"}'),
      (cause: unknown) => {
        const error = cause instanceof WakelineError ? cause : new WakelineError('unavailable', messageOf(cause));
        response.writeHead(error.status, { 'content-type': 'application/problem+json' }).end(JSON.stringify(error));
      },
    );
  });
  await once(server.listen(port, host), 'listening').catch((cause: unknown) => {
    throw new WakelineError('unavailable', `Can't serve probes on port ${port}: ${messageOf(cause)}`, { cause });
  });
  return {
    port: (server.address() as AddressInfo).port,
    async close() {
      server.close().closeAllConnections();
      await once(server, 'close');
    },
  };
}
