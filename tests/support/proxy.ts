import { once } from 'node:events';
import { createServer, request } from 'node:http';
import type { AddressInfo } from 'node:net';
import { WakelineError } from '@wakeline/domain';
import { defer } from './scope.js';

/** Stands before a gateway, notes each request, and answers those that the test picks with a problem. */
export class Proxy {
  url = '';
  readonly seen: { path: string; atMs: number }[] = [];
  refuses: (path: string) => WakelineError | false = () => false;
  /** Leaves a request unanswered: before the gateway has it, or after, when it calls `lost`. */
  loses: (path: string) => { what: 'request' | 'reply'; lost(): void } | undefined = () => undefined;

  static async before(gateway: string): Promise<Proxy> {
    const proxy = new Proxy();
    const server = createServer((incoming, response) => {
      const { url: path = '', method, headers } = incoming;
      proxy.seen.push({ path, atMs: performance.now() });
      const refusal = proxy.refuses(path);
      if (refusal) {
        response.writeHead(refusal.status, { 'content-type': 'application/problem+json' });
        return void response.end(JSON.stringify(refusal));
      }
      const loss = proxy.loses(path);
      if (loss?.what === 'request') return loss.lost();
      const passed = request(gateway + path, { method, headers }, (answer) => {
        if (loss) return void answer.resume().on('end', () => loss.lost());
        response.writeHead(answer.statusCode ?? 502, answer.headers).flushHeaders();
        answer.on('error', () => response.destroy()).pipe(response);
      });
      response.on('close', () => response.writableEnded || passed.destroy());
      incoming.pipe(passed.on('error', () => response.destroy()));
    });
    await once(server.listen(0, '127.0.0.1'), 'listening');
    defer(() => server.close().closeAllConnections());
    proxy.url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
    return proxy;
  }

  /** Refuses the requests whose path matches, as in an outage. */
  breaks(paths: RegExp): void {
    this.refuses = (path) => paths.test(path) && new WakelineError('unavailable', 'The disk is full');
  }
}
