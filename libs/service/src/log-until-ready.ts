import { setTimeout as sleep } from 'node:timers/promises';
import type { Host } from './host.js';

const CHECK_EVERY_MS = 1000;
const LOG_AGAIN_AFTER_MS = 30_000;

/** Logs what a starting service is waiting for, whenever that changes, and finally that the service is ready. */
export async function logUntilReady(service: string, host: Host): Promise<void> {
  let lastLogged = { waitsFor: '', atMs: 0 };
  while (!host.draining.signal.aborted) {
    const waitsFor = host.failingChecks().join('; ');
    if (!waitsFor) {
      host.logger.info({ service }, 'ready');
      return;
    }
    if (waitsFor !== lastLogged.waitsFor || performance.now() - lastLogged.atMs >= LOG_AGAIN_AFTER_MS) {
      host.logger.info({ service, waitsFor }, 'not ready yet');
      lastLogged = { waitsFor, atMs: performance.now() };
    }
    await sleep(CHECK_EVERY_MS, undefined, { ref: false });
  }
}
