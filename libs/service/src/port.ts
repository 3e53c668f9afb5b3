import { once } from 'node:events';
import { createServer, type RequestListener } from 'node:http';
import type { AddressInfo } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { WakelineError } from '@wakeline/domain';
import type { Config } from './config.js';

/** Longer than the gateway waits for any service. */
const LAST_ANSWER_MS = 12_000;
/** The idle time is longer than a load balancer's, so that the balancer is the one to close a kept connection. */
const TIMEOUTS = { requestTimeout: 60_000, keepAliveTimeout: 72_000 };
/** Where this machine reaches a server that listens on every address. */
const LOOPBACK: Record<string, string> = { '0.0.0.0': '127.0.0.1', '::': '::1' };

const STARTING = new WakelineError(
  'unavailable',
  'It is starting, or waits for NATS or lifecycle; its own log says which',
  {
    reason: 'log_away',
  },
);

const answerStarting: RequestListener = ({ url }, response) => {
  const live = url === '/health/live';
  const headers = { 'content-type': live ? 'application/json' : 'application/problem+json', connection: 'close' };
  response.writeHead(live ? 200 : 503, { ...headers, ...(!live && { 'retry-after': '1' }) });
  response.end(JSON.stringify(live ? { status: 'ok' } : STARTING));
};

/** A process's one HTTP listener. It opens before the services start, so a pod that waits for NATS is seen to be alive. */
export class Port {
  /** Who answers. Changing it drops no connection. */
  handler = answerStarting;
  private inFlight = 0;
  private readonly answered = (): number => this.inFlight--;
  readonly server = createServer(TIMEOUTS, (request, response) => {
    this.inFlight++;
    response.on('close', this.answered);
    this.handler(request, response);
  });

  /** Returns the URL that it answers at. */
  async open({ host, port }: Pick<Config, 'host' | 'port'>): Promise<string> {
    await once(this.server.listen(port, host), 'listening');
    const bound = this.server.address() as AddressInfo;
    const address = LOOPBACK[bound.address] ?? bound.address;
    return `http://${bound.family === 'IPv6' ? `[${address}]` : address}:${bound.port}`;
  }

  /** Node's own close also waits for connections that have never sent a request, which clients keep in their pools. */
  async close(): Promise<void> {
    this.server.close();
    const deadline = performance.now() + LAST_ANSWER_MS;
    while (this.inFlight > 0 && performance.now() < deadline) await sleep(10);
    this.server.closeAllConnections();
  }
}
