import { once } from 'node:events';
import { createServer, request, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { WakelineError } from '@wakeline/domain';
import { defer } from './scope.js';

/** An HTTP proxy in front of a gateway. It records each request, and refuses or loses those that a test picks. */
export class Proxy {
  url = '';
  readonly seen: { path: string; atMs: number }[] = [];
  /** Returns the error with which to answer a request, or false to forward the request. */
  refuses: (path: string) => WakelineError | false = () => false;
  /**
   * Picks the requests to leave unanswered. Either the request is lost before the gateway has it, or the reply is lost
   * afterwards. `lost` is called at that moment.
   */
  loses: (path: string) => { what: 'request' | 'reply'; lost(): void } | undefined = () => undefined;

  /** Starts a proxy in front of the gateway at this URL. */
  static async before(gateway: string): Promise<Proxy> {
    const proxy = new Proxy();
    const server = createServer((incoming, response) => proxy.serve(gateway, incoming, response));
    await once(server.listen(0, '127.0.0.1'), 'listening');
    defer(() => server.close().closeAllConnections());
    proxy.url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
    return proxy;
  }

  /** Refuses the requests whose path matches, as in an outage. */
  breaks(paths: RegExp): void {
    this.refuses = (path) => paths.test(path) && new WakelineError('unavailable', 'The disk is full');
  }

  private serve(gateway: string, incoming: IncomingMessage, response: ServerResponse): void {
    const { url: path = '', method, headers } = incoming;
    this.seen.push({ path, atMs: performance.now() });

    const refusal = this.refuses(path);
    if (refusal) {
      response.writeHead(refusal.status, { 'content-type': 'application/problem+json' });
      response.end(JSON.stringify(refusal));
      return;
    }

    const loss = this.loses(path);
    if (loss?.what === 'request') return loss.lost();

    const forwarded = request(gateway + path, { method, headers }, (answer) => {
      if (loss) {
        answer.resume().on('end', () => loss.lost());
        return;
      }
      response.writeHead(answer.statusCode ?? 502, answer.headers).flushHeaders();
      answer.on('error', () => response.destroy()).pipe(response);
    });
    response.on('close', () => {
      if (!response.writableEnded) forwarded.destroy();
    });
    forwarded.on('error', () => response.destroy());
    incoming.pipe(forwarded);
  }
}
