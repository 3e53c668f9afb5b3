import { once } from 'node:events';
import { createServer, type AddressInfo } from 'node:net';
import { messageOf, WakelineError } from '@wakeline/domain';
import pRetry from 'p-retry';

export function portTaken(port: number, flag: string): WakelineError {
  return new WakelineError('conflict', `Port ${port} is already in use; free it, or choose another with ${flag}`);
}

/** Returns the port if it is free, or a free one for 0. A server that was just killed gets a moment to let go. */
export async function freePort(port: number, flag: string): Promise<number> {
  async function attempt(): Promise<number> {
    const server = createServer().listen(port, '127.0.0.1');
    await once(server, 'listening');
    const bound = (server.address() as AddressInfo).port;
    await once(server.close(), 'close');
    return bound;
  }
  return pRetry(attempt, { retries: 10, factor: 1, minTimeout: 100 }).catch((error: NodeJS.ErrnoException) => {
    if (error.code === 'EADDRINUSE') throw portTaken(port, flag);
    throw new WakelineError('validation', `Can't listen on port ${port} (${flag}): ${messageOf(error)}`);
  });
}
