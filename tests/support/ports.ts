import { randomInt } from 'node:crypto';
import getPort from 'get-port';

/**
 * Finds a free port on loopback. It is below the range that systems use for outgoing connections, so that none of those
 * takes it before its server listens.
 */
export function freePort(): Promise<number> {
  return getPort({ host: '127.0.0.1', port: Array.from({ length: 20 }, () => randomInt(12_000, 32_000)) });
}
