import { once } from 'node:events';
import { connect, createServer, type AddressInfo, type Socket } from 'node:net';
import { defer } from '../../support/scope.js';

/** A TCP link on loopback that can be cut. A cut one tells nobody: bytes just stop, as when a switch fails. */
export class Link {
  port = 0;
  /** Changes what the near end sends, in place. */
  tamper: ((bytes: Buffer) => void) | undefined;
  private isCut = false;
  private readonly sockets = new Set<Socket>();

  static async to(target: number | (() => number)): Promise<Link> {
    const link = new Link();
    const server = createServer({ noDelay: true }, (near) => {
      const port = typeof target === 'number' ? target : target();
      const far = connect({ host: '127.0.0.1', port, noDelay: true });
      link.carry(near, far, true);
      link.carry(far, near, false);
    });
    await once(server.listen(0, '127.0.0.1'), 'listening');
    link.port = (server.address() as AddressInfo).port;
    defer(() => (server.close(), link.restore('drop')));
    return link;
  }

  cut(): void {
    this.isCut = true;
    for (const socket of this.sockets) socket.pause();
  }

  /** What was held up arrives late, or is lost with its connection. */
  restore(held: 'deliver' | 'drop'): void {
    this.isCut = false;
    for (const socket of this.sockets) void (held === 'drop' ? socket.destroy() : socket.resume());
  }

  private carry(from: Socket, to: Socket, outward: boolean): void {
    this.sockets.add(from);
    from.on('data', (bytes: Buffer) => {
      if (outward) this.tamper?.(bytes);
      to.write(bytes);
    });
    from.on('error', () => undefined);
    from.on('close', () => {
      this.sockets.delete(from);
      to.destroySoon();
    });
    if (this.isCut) from.pause();
  }
}
