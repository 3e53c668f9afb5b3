import { once } from 'node:events';
import { createServer, type RequestListener } from 'node:http';
import type { AddressInfo } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { WakelineError } from '@wakeline/domain';
import type { Config } from './config.js';

/** How long closing waits for the requests in flight. It is longer than the gateway waits for any service. */
const CLOSE_TIMEOUT_MS = 12_000;
/** The idle time is longer than a load balancer's, so that the balancer is the one to close a kept connection. */
const TIMEOUTS = { requestTimeout: 60_000, keepAliveTimeout: 72_000 };
/** The address at which this machine reaches a server that listens on all addresses. */
const LOOPBACK_OF_WILDCARD: Record<string, string> = { '0.0.0.0': '127.0.0.1', '::': '::1' };

const STARTING_ERROR = new WakelineError(
  'unavailable',
  'The service is starting, or waits for NATS or lifecycle; its own log says which',
  {
    reason: 'log_away',
  },
);

/** Until the services have started, the liveness probe passes, and every other request gets 503. */
const answerStarting: RequestListener = ({ url }, response) => {
  if (url === '/health/live') {
    response.writeHead(200, { 'content-type': 'application/json', connection: 'close' });
    response.end(JSON.stringify({ status: 'ok' }));
  } else {
    response.writeHead(503, { 'content-type': 'application/problem+json', connection: 'close', 'retry-after': '1' });
    response.end(JSON.stringify(STARTING_ERROR));
  }
};

/**
 * A process's one HTTP listener. It opens before the services start, so a pod that waits for NATS is seen to be alive.
 */
export class HttpPort {
  /** The function that answers requests. Replacing it drops no connection. */
  handler = answerStarting;
  private inFlight = 0;
  private readonly onAnswered = (): number => this.inFlight--;
  readonly server = createServer(TIMEOUTS, (request, response) => {
    this.inFlight++;
    response.on('close', this.onAnswered);
    this.listenerFor(request.url ?? '')(request, response);
  });

  constructor(private readonly mounts: ReadonlyMap<string, RequestListener> = new Map()) {}

  /** Starts listening, and returns the server's URL. */
  async open({ host, port }: Pick<Config, 'host' | 'port'>): Promise<string> {
    await once(this.server.listen(port, host), 'listening');
    const bound = this.server.address() as AddressInfo;
    const address = LOOPBACK_OF_WILDCARD[bound.address] ?? bound.address;
    return `http://${bound.family === 'IPv6' ? `[${address}]` : address}:${bound.port}`;
  }

  /**
   * Waits for the requests in flight, and then closes every connection. Node's own `close` would also wait for the idle
   * connections that clients keep in their pools.
   */
  async close(): Promise<void> {
    this.server.close();
    const deadline = performance.now() + CLOSE_TIMEOUT_MS;
    while (this.inFlight > 0 && performance.now() < deadline) await sleep(10);
    this.server.closeAllConnections();
  }

  private listenerFor(url: string): RequestListener {
    for (const [prefix, listener] of this.mounts) if (url.startsWith(prefix)) return listener;
    return this.handler;
  }
}
