import { once } from 'node:events';
import { connect, createServer, type AddressInfo, type Socket } from 'node:net';
import { defer } from '../../support/scope.js';

/**
 * A TCP proxy on loopback that a test can cut, to simulate a network partition. Neither end is told of a cut: the bytes
 * just stop, as when a switch fails.
 */
export class Link {
  /** The port that clients connect to, instead of the target's. */
  port = 0;
  /** If set, it may change the bytes that a client sends, in place. */
  tamper: ((bytes: Buffer) => void) | undefined;
  private isCut = false;
  private readonly sockets = new Set<Socket>();

  /** Starts a link to a local port. A function is called for each new connection, to choose its port. */
  static async to(target: number | (() => number)): Promise<Link> {
    const link = new Link();
    const server = createServer({ noDelay: true }, (client) => {
      const port = typeof target === 'number' ? target : target();
      const upstream = connect({ host: '127.0.0.1', port, noDelay: true });
      link.forward(client, upstream, { isFromClient: true });
      link.forward(upstream, client, { isFromClient: false });
    });
    await once(server.listen(0, '127.0.0.1'), 'listening');
    link.port = (server.address() as AddressInfo).port;

    defer(() => {
      server.close();
      link.restore('drop');
    });
    return link;
  }

  cut(): void {
    this.isCut = true;
    for (const socket of this.sockets) socket.pause();
  }

  /** Ends a cut. The bytes that the cut held up either arrive late, or are lost with their connections. */
  restore(heldBytes: 'deliver' | 'drop'): void {
    this.isCut = false;
    for (const socket of this.sockets) {
      if (heldBytes === 'drop') socket.destroy();
      else socket.resume();
    }
  }

  private forward(from: Socket, to: Socket, { isFromClient }: { isFromClient: boolean }): void {
    this.sockets.add(from);
    from.on('data', (bytes: Buffer) => {
      if (isFromClient) this.tamper?.(bytes);
      to.write(bytes);
    });
    // An error is followed by `close`, which ends the other side too.
    from.on('error', () => undefined);
    from.on('close', () => {
      this.sockets.delete(from);
      to.destroySoon();
    });
    if (this.isCut) from.pause();
  }
}
