import { randomInt } from 'node:crypto';
import getPort from 'get-port';

/** It is below the ports that systems give to outgoing connections, so none takes it before its server listens. */
export function freePort(): Promise<number> {
  return getPort({ host: '127.0.0.1', port: Array.from({ length: 20 }, () => randomInt(12_000, 32_000)) });
}
