import { once } from 'node:events';
import { createServer, type AddressInfo } from 'node:net';
import { messageOf, WakelineError } from '@wakeline/domain';
import pRetry from 'p-retry';

/** These retries take about a second, in which a server that was just killed can release its port. */
const RETRY_OPTIONS = { retries: 10, factor: 1, minTimeout: 100 };

/**
 * Checks that a loopback port is free, and returns it. For the port 0, it returns any free port.
 * `flag` names the port in errors.
 */
export async function ensureFreePort(port: number, flag: string): Promise<number> {
  try {
    return await pRetry(() => bindAndRelease(port), RETRY_OPTIONS);
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === 'EADDRINUSE') throw portInUseError(port, flag);
    throw new WakelineError('validation', `Can't listen on port ${port} (${flag}): ${messageOf(error)}`);
  }
}

export function portInUseError(port: number, flag: string): WakelineError {
  return new WakelineError('conflict', `Port ${port} is already in use; free it, or choose another with ${flag}`);
}

async function bindAndRelease(port: number): Promise<number> {
  const server = createServer().listen(port, '127.0.0.1');
  await once(server, 'listening');
  const boundPort = (server.address() as AddressInfo).port;
  await once(server.close(), 'close');
  return boundPort;
}
